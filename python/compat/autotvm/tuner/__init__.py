"""Ways to search a task's configs. Each starts from the default."""
# ruff: noqa: F401

from baton.autotvm.tuner import callback
from baton.tuning.search.by_index import GridSearchTuner, RandomTuner
from baton.tuning.search.droplet import DropletTuner
from baton.tuning.search.genetic import GATuner
from baton.tuning.search.model_based import XGBTuner
from baton.tuning.search.tuner import Tuner
