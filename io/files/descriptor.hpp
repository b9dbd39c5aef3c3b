#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

namespace vpipe::io {

/// Owns what `open` returned, which may be its failure.
class Descriptor {
 public:
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// Opens a file for writing, never as descriptor 0, 1 or 2. In a process whose standard error is closed, the
/// file would get that number, and messages would be written into it.
[[nodiscard]] inline int open_output(const std::filesystem::path& path, int flags, int mode = 0666) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, mode);
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const Descriptor low(descriptor);
  return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

[[nodiscard]] inline int copy_of_standard_output() {
  return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/// Makes the folder's names outlast a power cut. Some file systems cannot, and then nothing more can be done.
inline void sync_folder(const std::filesystem::path& folder) {
  if (const Descriptor names(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)); names)
    fsync(names.get());
}

}  // namespace vpipe::io
