// Stands for through_nvenc.cpp in a build without NVENC's headers.

#include "tools/bench/through_nvenc.hpp"
#include "vpipe/error.hpp"

namespace vpipe::tools {

Measured run_through_nvenc(const BenchOptions& /*options*/, int /*gpu*/, const Clip& /*clip*/,
                           io::OutputFile* /*output*/) {
  throw Error("this build has no NVENC API; install libffmpeg-nvenc-dev and build again");
}

}  // namespace vpipe::tools
