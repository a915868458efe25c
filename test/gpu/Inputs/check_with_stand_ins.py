"""The bundle's check.py, with stand-ins for cuDNN and PyTorch. Its children run this file too."""

import ctypes
import os
import sys

import check
import torch_stand_in
from cudnn_stand_in import StandIn

from baton.offload.cudnn import library

sys.modules["torch"] = torch_stand_in
library.load_library = lambda: StandIn(ctypes.CDLL("libcuda.so.1"), "DECLINES" not in os.environ)

if __name__ == "__main__":
    sys.exit(check.main())
