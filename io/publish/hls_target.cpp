// A playlist of the latest segments, for a web server to hand out.

#include <filesystem>
#include <map>
#include <utility>

#include "mux/playlist.hpp"
#include "publish/file_names.hpp"
#include "publish/target.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::io {
namespace {

class HlsTarget final : public Target {
 public:
  HlsTarget(const Address& address, const Programme& programme)
      : failure_("cannot write " + address.name),
        playlist_(std::filesystem::absolute(address.path)),
        length_(*address.segment_length()),
        muxer_(address.container, playlist_, programme) {
    Dictionary options;
    const std::filesystem::path prefix = playlist_.parent_path() / segment_prefix(playlist_);
    options.set("hls_segment_filename", with_percents_doubled(prefix) + "%d.ts");
    // Less than the distance of the key frames, so that one which is a little early still ends its segment.
    options.set("hls_time", std::to_string(0.5 * static_cast<double>(length_) / kSecond));
    options.set("hls_list_size", "10");
    // After a restart, a player finds the numbers going on, and the earlier segments still get deleted.
    options.set("hls_flags", "delete_segments+append_list+temp_file+independent_segments");
    AVFormatContext& context = muxer_.context();
    context.opaque = this;
    context.io_open = open_part;
    on_io_close<close_part>(context);
    require(muxer_.write_header(options, false));
  }

  ~HlsTarget() override {
    if (!finished_) muxer_.finish();
  }

  void write(const AVPacket& packet) override {
    const auto copy = own(av_packet_clone(&packet));
    // The muxer would cut at a scene's key frame too.
    const std::int64_t segment = segment_of(packet.pts, length_);
    if (is_key(packet) && std::exchange(segment_, segment) == segment) copy->flags = 0;
    require(muxer_.write(*copy));
    bytes_ += packet.size;
  }

  void finish() override {
    finished_ = true;
    require(muxer_.finish());
  }

  bool tick() override { return std::exchange(has_listed_more_, false); }
  [[nodiscard]] bool is_up() const override { return has_listed_; }
  [[nodiscard]] std::int64_t bytes() const override { return bytes_; }

 private:
  // The muxer takes no notice of a full disk, and would put an empty playlist in the place of the last.

  static int open_part(AVFormatContext* muxer, AVIOContext** part, const char* name, int flags,
                       AVDictionary** /*options*/) {
    auto& self = *static_cast<HlsTarget*>(muxer->opaque);
    if (self.error_ == 0) self.error_ = std::min(avio_open(part, name, flags), 0);
    if (self.error_ == 0) self.parts_[*part] = name;
    return self.error_;
  }

  static void close_part(AVFormatContext* muxer, AVIOContext* part) {
    auto& self = *static_cast<HlsTarget*>(muxer->opaque);
    if (const auto written = self.parts_.extract(part)) {
      avio_flush(part);
      if (part->error < 0) self.error_ = part->error;
      if (part->error < 0) unlink(written.mapped().c_str());
      if (part->error == 0 && written.mapped().starts_with(self.playlist_.string()))
        self.has_listed_ = self.has_listed_more_ = true;
    }
    avio_close(part);
  }

  void require(int status) const { check(error_ < 0 ? error_ : status, failure_); }

  std::string failure_;
  std::filesystem::path playlist_;
  std::int64_t length_;
  std::int64_t segment_ = -1;
  std::map<AVIOContext*, std::string> parts_;  ///< The files that are open, and their names.
  int error_ = 0;
  bool has_listed_ = false;
  bool has_listed_more_ = false;
  bool finished_ = false;
  std::int64_t bytes_ = 0;
  LiveMuxer muxer_;
};

}  // namespace

TargetOpener hls_opener(const Address& address) {
  require_writable_folder(std::filesystem::path(address.path).parent_path(), address.name);
  return [&](const Programme& programme) { return std::make_unique<HlsTarget>(address, programme); };
}

}  // namespace vpipe::io
