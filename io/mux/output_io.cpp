#include "io/mux/output_io.hpp"

#include <cerrno>
#include <utility>

namespace vpipe::io {

template <class Work>
int OutputIo::guarded(Work work) noexcept {
  try {
    if (!error_) work();
  } catch (...) {
    error_ = std::current_exception();
  }
  return error_ ? AVERROR(EIO) : 0;
}

void OutputIo::connect(AVFormatContext& muxer, OutputFile& file, CoverBoxes covers) {
  constexpr int kBufferBytes = 1 << 18;
  const auto write = [](void* opaque, auto* bytes, int count) {
    OutputIo& self = *static_cast<OutputIo*>(opaque);
    const int status = self.guarded([&] {
      self.file_->write(self.covers_.pass({bytes, static_cast<std::size_t>(count)}));
    });
    return status < 0 ? status : count;
  };
  const auto seek = [](void* opaque, std::int64_t offset, int whence) -> std::int64_t {
    OutputIo& self = *static_cast<OutputIo*>(opaque);
    if (whence != SEEK_SET) return whence == AVSEEK_SIZE ? self.file_->size() : AVERROR(EINVAL);
    const int status = self.guarded([&] { self.file_->seek(offset); });
    return status < 0 ? status : offset;
  };
  const bool can_seek = !file.temporary_path().empty();
  file_ = &file;
  covers_ = std::move(covers);
  context_ = custom_io(kBufferBytes + covers_.size(), this, nullptr, write, can_seek ? +seek : nullptr);
  muxer.pb = context_.get();
  muxer.flush_packets = can_seek ? 0 : 1;
  // To move an MP4's index to the front, the muxer reads the file back by this name.
  av_free(muxer.url);
  muxer.url = av_strdup(("file:" + file.temporary_path().string()).c_str());
  if (muxer.url == nullptr) throw std::bad_alloc();
}

/// An index can be far longer than the buffer. Unbuffered, its tags still leave in one piece.
void OutputIo::expect_index() {
  if (covers_.size() > 0 && context_->seekable != 0) context_->direct = 1;
}

void OutputIo::flush_segment(AVFormatContext& muxer) {
  av_write_frame(&muxer, nullptr);
  avio_flush(context_.get());
  throw_if_failed();
  // Each muxer knows one of these. The next fragment of MP4 would otherwise close up any gap before it.
  av_opt_set(muxer.priv_data, "mpegts_flags", "+resend_headers", 0);
  av_opt_set(muxer.priv_data, "movflags", "+frag_discont", 0);
}

void OutputIo::throw_if_failed() const {
  if (error_) std::rethrow_exception(error_);
}

}  // namespace vpipe::io
