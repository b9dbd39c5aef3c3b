// Files that play up to their last second, whatever becomes of the process or the power.

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "io/files/file_names.hpp"
#include "io/publish/muxed_file.hpp"
#include "io/publish/retention.hpp"
#include "io/publish/target.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

/// After a longer gap comes a new file: nobody watches it, and MP4 cannot state one of hours.
constexpr std::int64_t kLongestGapInFile = 600 * kSecond;
/// How long a finished segment waits for audio that comes later than its video.
constexpr std::int64_t kLatestAudio = kSecond;

/// One file of a recording. Unless it is finished, it keeps what plays.
class RecordingFile {
 public:
  RecordingFile(NewFile created, const Address& address, const StreamSet& streams, Retention* retention)
      : path(std::move(created.path)),
        file(std::move(created.file), address.name, address.container, streams, nullptr,
             address.options.segment_s.has_value()),
        retention_(retention) {}
  RecordingFile(const RecordingFile&) = delete;
  RecordingFile& operator=(const RecordingFile&) = delete;

  ~RecordingFile() {
    const bool is_ours = file.is_intact() && file.is_at(path);
    const bool stays = file.is_intact() && file.salvage();
    if (is_ours && !stays) unlink(path.c_str());
    if (retention_ != nullptr) is_ours&& stays ? retention_->record(path, false) : retention_->forget(path);
  }

  /// Throws `Error` if the frames would go into nothing. A file that is only moved is written on.
  void require_intact() const {
    if (!file.is_intact())
      throw Error("the recording " + path.string() + " was deleted or written over, so a new file is needed");
  }

  void flush() {
    require_intact();
    const bool played = file.plays();
    file.flush();
    if (retention_ != nullptr && !played && file.plays() && file.is_at(path)) retention_->record(path, true);
  }

  const fs::path path;
  MuxedFile file;

 private:
  Retention* retention_;
};

class Recording final : public Target {
 public:
  Recording(const Address& address, const StreamSet& streams, fs::path pattern, Retention* retention)
      : address_(address), streams_(streams), pattern_(std::move(pattern)), retention_(retention) {}

  void write(const AVPacket& packet) override {
    if (is_key(packet) && (!current_ || ends_file(packet))) start_file(packet);
    const bool is_audio = packet.stream_index == kAudio;
    if (is_audio ? packet.dts >= cut_ : packet.dts >= cut_ + kLatestAudio) finish(earlier_);
    (is_audio && earlier_ ? earlier_ : current_)->file.write(packet);
    if (!is_audio) last_frame_ = packet.dts;
    written_at_ = now_us();
  }

  /// Flushes each time, and syncs every other.
  bool tick() override {
    if (!current_) return true;
    if (earlier_ && !earlier_->file.is_intact()) earlier_.reset();
    if (earlier_) earlier_->flush();
    current_->flush();
    is_up_ |= current_->file.plays();
    if (is_up_ && wanted_) say_name();
    if ((syncs_ = !syncs_)) current_->file.sync();
    if (retention_ != nullptr) retention_->prune(open_bytes());
    return true;
  }

  void finish() override {
    if (wanted_) say_name();
    finish(earlier_);
    if (current_) current_->require_intact();
    finish(current_);
  }

  /// Only a finished segment can expire.
  [[nodiscard]] bool has_waited_too_long() const override {
    const auto keep = address_.options.keep_s;
    return keep && current_ && now_us() - written_at_ > std::min(to_microseconds(*keep), kLongestGapInFile);
  }

  [[nodiscard]] bool is_up() const override { return is_up_; }
  [[nodiscard]] std::int64_t bytes() const override { return finished_bytes_ + open_bytes(); }

 private:
  [[nodiscard]] bool ends_file(const AVPacket& key) const {
    const auto length = address_.segment_length();
    return key.dts - last_frame_ > kLongestGapInFile ||
           (length && segment_of(key.pts, *length) != segment_of(first_pts_, *length));
  }

  void start_file(const AVPacket& key) {
    finish(earlier_);
    earlier_ = std::move(current_);
    if (streams_.sound == nullptr) finish(earlier_);
    cut_ = key.dts;
    first_pts_ = key.pts;
    const fs::path name = name_at(pattern_, key.pos);
    // Past the last that had this name, even if that is deleted by now, so that numbers rise with time.
    const int number = std::exchange(last_name_, name) == name ? last_number_ + 1 : 0;
    NewFile created =
        retention_ != nullptr ? retention_->create(name, number) : create_new_file(name, number);
    last_number_ = created.number;
    current_ = std::make_unique<RecordingFile>(std::move(created), address_, streams_, retention_);
    current_->file.write_header();
    if (current_->path != name && !address_.options.segment_s) wanted_ = name;
  }

  /// Call it only once the file holds something, or a full disk would repeat the message at each attempt.
  void say_name() {
    spdlog::info("{} exists, so this recording is {}", std::exchange(wanted_, {})->string(),
                 current_->path.string());
  }

  void finish(std::unique_ptr<RecordingFile>& segment) {
    if (segment && !segment->file.is_intact()) segment.reset();
    if (!segment) return;
    segment->file.finish();
    segment->file.sync();
    finished_bytes_ += segment->file.size();
    is_up_ = true;
    segment.reset();
    if (retention_ != nullptr) retention_->prune(open_bytes());
  }

  [[nodiscard]] std::int64_t open_bytes() const {
    return (current_ ? current_->file.size() : 0) + (earlier_ ? earlier_->file.size() : 0);
  }

  const Address& address_;
  const StreamSet& streams_;
  fs::path pattern_;
  Retention* retention_;
  std::unique_ptr<RecordingFile> current_;
  std::unique_ptr<RecordingFile> earlier_;  ///< The previous file stays open until its audio is complete.
  std::optional<fs::path> wanted_;  ///< The name that `current_` could not have, until that has been said.
  fs::path last_name_;
  int last_number_ = 0;
  std::int64_t cut_ = 0;
  std::int64_t first_pts_ = 0;
  std::int64_t last_frame_ = 0;
  std::int64_t written_at_ = 0;
  std::int64_t finished_bytes_ = 0;
  bool is_up_ = false;
  bool syncs_ = false;
};

}  // namespace

TargetOpener recording_opener(const Address& address) {
  const fs::path pattern = time_pattern(address.path, address.options.segment_s.has_value());
  if (std::error_code ignored; name_at(pattern, 0) != pattern)
    fs::create_directories(fixed_folder(pattern), ignored);
  require_writable_folder(fixed_folder(pattern), address.name);
  const PublishOptions& options = address.options;
  const auto retention =
      options.keep_bytes || options.keep_s ? std::make_shared<Retention>(pattern, options) : nullptr;
  return [&address, pattern, retention](const StreamSet& streams) {
    return std::make_unique<Recording>(address, streams, pattern, retention.get());
  };
}

}  // namespace vpipe::io
