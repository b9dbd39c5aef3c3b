#include "io/mux/tags.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

namespace vpipe::io {
namespace {

using Kind = Container::Kind;

constexpr const char* kAboutStorage =
    "major_brand,minor_version,compatible_brands,encoder,software,vendor_id,handler_name,rotate,duration,bps,"
    "number_of_frames,number_of_bytes,variant_bitrate,alpha_mode,filesize";

// libavformat writes these, and drops the rest without a word.
constexpr const char* kInMov =
    "title,artist,album,date,comment,description,genre,copyright,make,model,location,keywords,creation_time,"
    "timecode";
constexpr const char* kInMp4 =
    "title,artist,album_artist,composer,album,date,comment,genre,copyright,grouping,lyrics,description,"
    "synopsis,"
    "show,episode_id,network,keywords,episode_sort,season_number,media_type,hd_video,gapless_playback,"
    "compilation,"
    "track,disc,tmpo,location,creation_time,timecode";
constexpr const char* kInTransportStream = "title,service_name,service_provider";

/// A language may follow a tag's name, as in "location-eng".
bool is_among(const std::string& key, const char* names) {
  return av_match_name(key.substr(0, key.find('-')).c_str(), names) != 0;
}

bool is_about_content(const std::string& key) {
  return !is_among(key, kAboutStorage) && !key.starts_with("_STATISTICS");
}

/// Makers choose their own keys, so a value in the form of ISO 6709 counts under any key.
bool is_location(const std::pair<std::string, std::string>& tag) {
  static const std::regex key(
      "(^|[^a-z])(location|loci|xyz|geo|lat|lon|lng|city|country|place|address)($|[^a-z])|"
      "gps|latitude|longitude|altitude|coordinates|iso6709|location(name|shown|created)",
      std::regex::icase);
  static const std::regex value(R"(^[-+]\d{1,6}(\.\d+)?[-+]\d{1,7})");
  constexpr std::size_t kExamined = 128;
  return tag.second.find("GPSLatitude") != std::string::npos ||  // XMP
         std::regex_search(tag.first.substr(0, kExamined), key) ||
         std::regex_search(tag.second.substr(0, kExamined), value);
}

}  // namespace

Tags tags_to_keep(const Tags& tags, Metadata metadata) {
  Tags kept;
  if (metadata == Metadata::none) return kept;
  for (const auto& tag : tags) {
    if (is_about_content(tag.first) && (metadata == Metadata::all || !is_location(tag))) kept.push_back(tag);
  }
  // Most programs look for an iPhone's position only under the standard key.
  const auto has_key = [&](const char* name) {
    return std::ranges::find(kept, name, &Tags::value_type::first);
  };
  if (const auto own = has_key("com.apple.quicktime.location.ISO6709");
      own != kept.end() && has_key("location") == kept.end())
    kept.emplace_back("location", std::string(own->second));
  return kept;
}

void copy_tags(const Tags& tags, AVDictionary** to) {
  for (const auto& [key, value] : tags) av_dict_set(to, key.c_str(), value.c_str(), 0);
}

bool is_flight_log(const Track& track) {
  return track.parameters->codec_type == AVMEDIA_TYPE_SUBTITLE &&
         std::ranges::any_of(track.tags, [](const auto& tag) {
           return av_strcasecmp(tag.first.c_str(), "handler_name") == 0 &&
                  tag.second.find("DJI") != std::string::npos;
         });
}

bool has_location(const Extras& extras) {
  const auto has = [](const Tags& tags) { return std::ranges::any_of(tags, is_location); };
  return has(extras.tags) || has(extras.video_tags) ||
         std::ranges::any_of(extras.tracks, has, &Track::tags) ||
         std::ranges::any_of(extras.tracks, is_flight_log) ||
         std::ranges::any_of(extras.chapters, has, &Chapter::tags);
}

std::vector<std::string> tags_without_place(const Tags& tags, const Container& container) {
  if (!container.is_iso() && !container.is_transport_stream()) return {};
  const char* places = container.kind == Kind::mp4   ? kInMp4
                       : container.kind == Kind::mov ? kInMov
                                                     : kInTransportStream;
  std::vector<std::string> keys;
  for (const auto& [key, value] : tags) {
    if (!is_among(key, places)) keys.push_back(key);
  }
  return keys;
}

void copy_chapters(const std::vector<Chapter>& chapters, double offset, double end, Metadata metadata,
                   AVFormatContext& muxer) {
  const auto milliseconds = [&](double time) {
    return std::llround(std::clamp(time + offset, 0.0, end) / 1000);
  };
  if (chapters.empty()) return;
  muxer.chapters = static_cast<AVChapter**>(av_calloc(chapters.size(), sizeof(void*)));
  for (const Chapter& chapter : chapters) {
    if (chapter.end + offset < 0 || chapter.start + offset >= end) continue;
    auto* copy = muxer.chapters != nullptr ? static_cast<AVChapter*>(av_mallocz(sizeof(AVChapter))) : nullptr;
    if (copy == nullptr) throw std::bad_alloc();
    muxer.chapters[muxer.nb_chapters++] = copy;
    copy->id = muxer.nb_chapters;
    copy->time_base = {1, 1000};
    copy->start = milliseconds(chapter.start);
    copy->end = milliseconds(std::max(chapter.start, chapter.end));
    copy_tags(tags_to_keep(chapter.tags, metadata), &copy->metadata);
  }
}

}  // namespace vpipe::io
