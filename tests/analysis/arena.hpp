#pragma once

#include <atomic>
#include <cstring>
#include <list>
#include <string>
#include <vector>

#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/pool.hpp"
#include "tests/support/caller_kernels.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/videos.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::test {

template <class Record>
Bytes bytes_of(const Record* records, std::size_t count) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(records);
  return {first, first + count * sizeof(Record)};
}

/// Arrays in host or device memory, with guard bytes round each, and a side stream to order them on.
class Arena {
 public:
  static constexpr std::uint8_t kPattern = 0x5a;

  Arena() = default;
  Arena(const Arena&) = delete;
  ~Arena() { cudaStreamSynchronize(stream()); }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  /// A copy of `content`. The stream has yet to write one on the device.
  std::uint8_t* put(const Bytes& content, Memory memory) {
    Array& array = arrays_.emplace_back(Array{Bytes(content.size() + 2 * kGuard, kPattern)});
    std::memcpy(&array.host[kGuard], content.data(), content.size());
    if (memory != Memory::device) return &array.host[kGuard];
    array.device = gpu::pools_of(0).device.take<std::uint8_t>(array.host.size());
    copy(array.device.get(), array.host.data(), array.host.size());
    return &array.device[kGuard];
  }

  template <class Record>
  Record* room(std::size_t count, Memory memory) {
    return reinterpret_cast<Record*>(put(Bytes(count * sizeof(Record), kPattern), memory));
  }

  void copy(void* to, const void* from, std::size_t bytes) const {
    gpu::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()), "copy for a test");
  }

  /// Every array, once the stream's work has ended.
  std::vector<Bytes> contents() {
    for (Array& array : arrays_) {
      if (array.device) copy(array.host.data(), array.device.get(), array.host.size());
    }
    gpu::check(cudaStreamSynchronize(stream()), "run a test");
    std::vector<Bytes> all;
    for (const Array& array : arrays_) {
      const Bytes guard(kGuard, kPattern);
      REQUIRE((bytes_of(array.host.data(), kGuard) == guard &&
               bytes_of(&*(array.host.end() - kGuard), kGuard) == guard));
      all.emplace_back(array.host.begin() + kGuard, array.host.end() - kGuard);
    }
    return all;
  }

 private:
  static constexpr int kGuard = 64;

  struct Array {
    Bytes host;
    gpu::Buffer<std::uint8_t> device{};
  };

  std::list<Array> arrays_;
  gpu::CudaStream stream_ = gpu::make_stream();
};

/// Holds a stream back for as long as it lives, as a slow kernel would.
class Gate {
 public:
  explicit Gate(cudaStream_t stream) : stream_(stream) {
    open_[0] = 0;
    launch_hold(open_.get(), kMostSeconds, 1, 32, stream);
  }
  Gate(const Gate&) = delete;

  ~Gate() {
    std::atomic_ref<int>(open_[0]).store(1);
    cudaStreamSynchronize(stream_);
  }

  /// False if a call has waited for the stream, until the kernel gave up.
  [[nodiscard]] bool holds() const { return cudaStreamQuery(stream_) == cudaErrorNotReady; }

 private:
  static constexpr double kMostSeconds = 30;

  cudaStream_t stream_;
  gpu::Buffer<int> open_ = gpu::pools_of(0).mapped.take<int>(1);
};

inline auto containing(const std::string& words) {
  const auto holds = [words](const std::string& text) { return text.find(words) != std::string::npos; };
  return Catch::Matchers::Predicate<std::string>(holds, "contains: " + words);
}

/// The message of the `UsageError` that `call` throws, if it does.
template <class Call>
std::string refusal(Call call) {
  try {
    call();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace vpipe::test

#define CHECK_REFUSED(call, words) \
  CHECK_THAT(::vpipe::test::refusal([&] { call; }), ::vpipe::test::containing(words))
