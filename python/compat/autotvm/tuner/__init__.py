"""Ways to search a task's configs. Each starts from the default."""

from baton.autotvm.tuner import callback
from baton.autotvm.tuner.by_index import GridSearchTuner, RandomTuner
from baton.autotvm.tuner.droplet import DropletTuner
from baton.autotvm.tuner.genetic import GATuner
from baton.autotvm.tuner.model_based import XGBTuner
from baton.autotvm.tuner.tuner import Tuner

__all__ = [
    "DropletTuner",
    "GATuner",
    "GridSearchTuner",
    "RandomTuner",
    "Tuner",
    "XGBTuner",
    "callback",
]
