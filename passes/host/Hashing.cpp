// Hashes a model's files, with LLVM's hashes, which are faster than Python's.

#include "Native.h"

#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/xxhash.h"

#include <unistd.h>

namespace py = pybind11;
using namespace llvm;

/// A BLAKE3 hash of a span of a file, and the `checksum` of each of its blocks.
/// It ends early if the file does, or cannot be read.
static py::tuple hashSpan(int descriptor, size_t start, size_t stop,
                          size_t blockSize) {
  BLAKE3 hasher;
  std::vector<uint64_t> checksums;
  {
    py::gil_scoped_release release;
    std::vector<uint8_t> block;
    for (size_t offset = start; offset < stop; offset += blockSize) {
      block.resize(std::min(blockSize, stop - offset));
      ssize_t count = pread(descriptor, block.data(), block.size(), offset);
      if (count != ssize_t(block.size()))
        break;
      hasher.update(block);
      checksums.push_back(xxh3_64bits(block));
    }
  }
  BLAKE3Result<> digest = hasher.final();
  py::bytes bytes(reinterpret_cast<char *>(digest.data()), digest.size());
  return py::make_tuple(bytes, checksums);
}

static uint64_t checksum(py::buffer bytes) {
  py::buffer_info buffer = bytes.request();
  return xxh3_64bits({static_cast<uint8_t *>(buffer.ptr), size_t(buffer.size)});
}

void baton::defineHashing(py::module_ &module) {
  module.def("hash_span", hashSpan);
  module.def("checksum", checksum);
}
