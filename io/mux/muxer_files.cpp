#include "mux/muxer_files.hpp"

#include <algorithm>

#include "mux/playlist.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

constexpr int kBufferBytes = 1 << 18;
constexpr std::string_view kPlaylist = "playlist.m3u8";  // What the muxer is told; only we open files.

void set_url(AVFormatContext& muxer, const std::string& url) {
  av_free(muxer.url);
  muxer.url = av_strdup(url.c_str());
  if (muxer.url == nullptr) throw std::bad_alloc();
}

}  // namespace

template <class Work>
int MuxerFiles::guarded(Work work) noexcept {
  try {
    if (!error_) work();
  } catch (...) {
    error_ = std::current_exception();
  }
  return error_ ? AVERROR(EIO) : 0;
}

template <class Target>
MuxerFiles::File::File(MuxerFiles& files, const Target& to) : owner(files), file(to) {
  const auto write = [](void* opaque, auto* bytes, int count) {
    File& self = *static_cast<File*>(opaque);
    self.size = std::max(self.size, self.position += count);
    const int status = self.owner.guarded([&] {
      if (self.playlist) self.playlist->append(bytes, bytes + count);
      if (!self.playlist) self.file.write({bytes, static_cast<std::size_t>(count)});
    });
    return status < 0 ? status : count;
  };
  const auto seek = [](void* opaque, std::int64_t offset, int whence) -> std::int64_t {
    File& self = *static_cast<File*>(opaque);
    if (whence != SEEK_SET) return whence == AVSEEK_SIZE ? self.size : AVERROR(EINVAL);
    const int status = self.owner.guarded([&] { self.file.seek(self.position = offset); });
    return status < 0 ? status : offset;
  };
  context = custom_io(kBufferBytes, this, nullptr, write, file.temporary_path().empty() ? nullptr : +seek);
}

MuxerFiles::MuxerFiles(const std::string& path) : path_(path) {
  files_.emplace_back(*this, path);
}

MuxerFiles::MuxerFiles(const Sink& sink) {
  files_.emplace_back(*this, sink);
}

void MuxerFiles::serve(AVFormatContext& muxer) {
  muxer.pb = files_.front().context.get();
  muxer.flush_packets = is_seekable() ? 0 : 1;
  // To move an MP4's index to the front, the muxer reads the file back by this name.
  set_url(muxer, "file:" + files_.front().file.temporary_path().string());
}

void MuxerFiles::serve_playlist(AVFormatContext& muxer, Dictionary& options) {
  segment_prefix_ = segment_prefix(path_);
  options.set("hls_segment_filename", segment_prefix_ + "%d.ts");
  set_url(muxer, std::string(kPlaylist));
  files_.front().playlist.emplace();
  muxer.opaque = this;
  muxer.io_open = open_part;
  on_io_close<close_part>(muxer);
}

std::filesystem::path MuxerFiles::segment(std::size_t number) const {
  return path_.parent_path() / (segment_prefix_ + std::to_string(number) + ".ts");
}

int MuxerFiles::open_part(AVFormatContext* muxer, AVIOContext** part, const char* name, int /*flags*/,
                          AVDictionary** /*options*/) {
  MuxerFiles& self = *static_cast<MuxerFiles*>(muxer->opaque);
  return self.guarded([&] {
    auto& files = self.files_;
    File& file = name == kPlaylist ? files.front() : files.emplace_back(self, self.segment(files.size() - 1));
    if (!file.context) throw Error("the HLS muxer wrote its playlist twice");
    *part = file.context.get();
  });
}

void MuxerFiles::close_part(AVFormatContext* /*muxer*/, AVIOContext* part) {
  File& file = *static_cast<File*>(part->opaque);
  avio_flush(part);
  file.context.reset();
  if (!file.playlist) file.owner.guarded([&] { file.file.close(); });
}

void MuxerFiles::throw_if_failed() const {
  if (error_) std::rethrow_exception(error_);
}

std::int64_t MuxerFiles::close(double seconds) {
  std::int64_t bytes = 0;
  for (File& file : files_) {
    if (file.context) avio_flush(file.context.get());
    throw_if_failed();
    if (file.playlist) {
      const std::string text = with_length(*file.playlist, seconds);
      file.file.write(text);
      file.size = std::ssize(text);
    }
    file.file.close();
    bytes += file.size;
  }
  return bytes;
}

void MuxerFiles::publish() {
  std::for_each(files_.rbegin(), files_.rend(), [](File& file) { file.file.publish(); });
  if (segment_prefix_.empty()) return;
  // These belonged to the longer playlist that ours has replaced.
  std::error_code ignored;
  for (std::size_t number = files_.size() - 1; std::filesystem::remove(segment(number), ignored);) ++number;
}

}  // namespace vpipe::io
