// A playlist of the latest segments, for a web server to hand out.

#include <filesystem>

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
        muxer_(address.container, playlist_, programme) {
    Dictionary options;
    const std::filesystem::path prefix = playlist_.parent_path() / segment_prefix(playlist_);
    options.set("hls_segment_filename", with_percents_doubled(prefix) + "%d.ts");
    // Less than the distance of the key frames, so that one which is a little early still ends its segment.
    options.set("hls_time", std::to_string(0.5 * static_cast<double>(*address.segment_length()) / kSecond));
    options.set("hls_list_size", "10");
    // After a restart, a player finds the numbers going on, and the earlier segments still get deleted.
    options.set("hls_flags", "delete_segments+append_list+temp_file+independent_segments");
    AVFormatContext& context = muxer_.context();
    context.opaque = this;
    on_io_close<close_part>(context);
    require(muxer_.write_header(options, false));
  }

  ~HlsTarget() override {
    if (!finished_) muxer_.finish();
  }

  void write(const AVPacket& packet) override {
    require(muxer_.write(packet));
    bytes_ += packet.size;
  }

  void finish() override {
    finished_ = true;
    require(muxer_.finish());
  }

  [[nodiscard]] bool is_up() const override { return has_part_; }
  [[nodiscard]] std::int64_t bytes() const override { return bytes_; }

 private:
  /// The muxer takes no notice of a full disk.
  static void close_part(AVFormatContext* muxer, AVIOContext* part) {
    auto& self = *static_cast<HlsTarget*>(muxer->opaque);
    avio_flush(part);
    self.error_ = std::min(self.error_, part->error);
    self.has_part_ = self.error_ == 0;
    avio_close(part);
  }

  void require(int status) const { check(error_ < 0 ? error_ : status, failure_); }

  std::string failure_;
  std::filesystem::path playlist_;
  int error_ = 0;
  bool has_part_ = false;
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
