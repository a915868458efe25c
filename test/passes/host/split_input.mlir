// RUN: baton-opt --load-python=%S/Inputs/stale_handle.py --split-input-file --keep-root %s

// A handle that outlived its op would later invalidate that of a new op at the same address.

module @first {}

// -----

module @second {}
