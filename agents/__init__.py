"""Whatever learns and acts. It stands above the engine, which never imports it."""
