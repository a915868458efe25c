from baton.ir.index import *  # noqa
from baton.ir.index import Idx, Terms  # noqa
