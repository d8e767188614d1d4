"""PIReL: choosing actions as inference, and the posteriors over goals and waypoints that come with it."""
