#include "io/demux/io_hooks.hpp"

extern "C" {
#include <libavutil/base64.h>
}

#include <atomic>
#include <cerrno>
#include <string_view>

#include "io/base/notes.hpp"
#include "io/files/file_text.hpp"
#include "io/files/input_files.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

// FFmpeg's own functions, which are the same for every input.
std::atomic<decltype(AVFormatContext::io_open)> usual_open = nullptr;
std::atomic<decltype(AVIOContext::read_packet)> usual_read = nullptr;

/// Takes a closed connection for the end of the download. The container must then tell whether all of it
/// came.
int read_to_the_close(void* connection, std::uint8_t* bytes, int count) {
  const int status = usual_read.load()(connection, bytes, count);
  return status == AVERROR(EIO) ? AVERROR_EOF : status;
}

std::string data_url(const std::string& text) {
  std::string encoded(AV_BASE64_SIZE(text.size()), '\0');
  av_base64_encode(encoded.data(), static_cast<int>(encoded.size()),
                   reinterpret_cast<const std::uint8_t*>(text.data()), static_cast<int>(text.size()));
  encoded.pop_back();
  return "data:application/vnd.apple.mpegurl;base64," + encoded;
}

/// Returns `url` itself, or for a local playlist with no end tag a data URL that has one.
std::string with_an_end(const std::string& url) {
  if (!url.starts_with("file:")) return url;
  const std::string path = url.substr(std::string_view("file:").size());
  if (looks_like_video(path) || !is_open_playlist(path)) return url;
  note_change("{} has no end tag, so it is read once, as it is now", path);
  return data_url(text_of_file(path) + "\n#EXT-X-ENDLIST\n");
}

int open_hooked(AVFormatContext* demuxer, AVIOContext** bytes, const char* url, int flags,
                AVDictionary** options) noexcept try {
  const int status = usual_open.load()(demuxer, bytes, with_an_end(url).c_str(), flags, options);
  if (status >= 0 && bytes == &demuxer->pb && std::string_view(url).starts_with("http") &&
      avio_size(*bytes) < 0) {
    usual_read = (*bytes)->read_packet;
    (*bytes)->read_packet = read_to_the_close;
  }
  return status;
} catch (const std::exception&) {
  return AVERROR(ENOMEM);
}

}  // namespace

void hook_io(AVFormatContext& demuxer) {
  usual_open = demuxer.io_open;
  demuxer.io_open = open_hooked;
}

}  // namespace vpipe::io
