"""Every limit of size or nesting. Input past one is refused at once; docs/limits.md lists them."""

# Nearer to 1, a wasted step changes a value by less than the tolerance for ties.
DISCOUNT = 0.99999999

RULE_FILE_BYTES = 1_000_000
RULE_CHARACTERS = 5_000
NESTING = 40
POWER = 100  # nested exponents multiply
DIGITS = 40  # in a number as written, and in its power of ten
VARIABLES = 6
SET_PARTS = 40  # in one expression for a set
CONDITION_NESTING = 80  # a set expression is written out as a condition, with brackets of its own

DATA_FILE_BYTES = 1_000_000_000
REWARD = 1e100
TABLE_ENTRIES = 200_000_000
TRIAL_STEPS = 2_000_000  # real steps spent checking a wrapped environment's table
CACHE_BYTES = 256_000_000
LEARNED_STATES = 2_000_000  # possible observations of an environment that is learned
LEARNED_PAIRS = 50_000_000  # states times actions, since a learner keeps room for each
AGENT_BYTES = 8_000_000_000  # of a saved agent, unpacked
HORIZON = 1_000_000  # steps
CANDIDATE_GOALS = 5_000  # states, when each is a candidate for want of named goals
OBSERVED_NUMBERS = 256  # in a continuous observation
QUESTION_CHARACTERS = 1_000
QUESTION_WORDS = 60  # outside a formula
QUESTION_SPLITS = 200  # on the ways to tell a question's names from its other words
KEPT_NUMBERS = 20_000_000  # in all the distinct observations of an environment that is learned
DATASET_NUMBERS = 2_000  # numbers in one observation of a dataset
INFO_EVENTS = 100  # events made from `info`, where each text counts as one
GRID_STATES = 300_000  # states of one MiniGrid layout
LOG_OUTCOMES = 200_000  # distinct rows of a log, beyond which close rewards are pooled
REQUEST_BYTES = 1_000_000  # of one request to the workbench
