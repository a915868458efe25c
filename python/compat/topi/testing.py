"""Many of TVM's tests import this module and never use it. It has none of TOPI's references."""
