#include "vpipe/io/job_list.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "io/batch/earlier_outputs.hpp"
#include "io/batch/find_inputs.hpp"
#include "io/batch/placeholders.hpp"
#include "io/files/file_names.hpp"
#include "io/files/links.hpp"
#include "io/run/ladder.hpp"
#include "io/run/thumbnail.hpp"
#include "io/write/video_files.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/io/stills.hpp"

namespace vpipe::io {
namespace {

constexpr std::array kReports{&Destinations::recon, &Destinations::stats, &Destinations::summary,
                              &Destinations::report};

void require_fitting_patterns(const JobRequest& request) {
  for (const std::string& video : request.videos) {
    if (has_clip(video) && !request.writing.clips && !request.writing.segment_s)
      throw UsageError(shown_name(video) + " has {clip}, which needs `clips`");
    if (has_rendition(video) && request.ladder.empty())
      throw UsageError(shown_name(video) + " has {rendition}, which needs `ladder`");
    if (request.recursive && !is_template(video))
      throw UsageError("with `recursive`, the output's name needs {path}, as in 'out/{path}.mp4'");
  }
  if (has_clip(request.thumbnail) || has_rendition(request.thumbnail))
    throw UsageError("an input has one `thumbnail`, so its name takes no {clip} or {rendition}");
  if (!request.thumbnail.empty()) require_thumbnail_name(request.thumbnail);
}

/// An input's number changes when its folder gains a file, and it would then pass for another.
void require_lasting_names(const JobRequest& request) {
  for (const std::string& video : request.videos) {
    if (is_template(video) && plain_name(video) == filled_in(video, {"a", "a", "", "0"}))
      throw UsageError("to skip what exists of a folder, the output's name needs {name} or {path}");
  }
}

std::vector<std::string> reports_of(const Job& job) {
  std::vector<std::string> names;
  for (const auto member : kReports) {
    if (!(job.outputs.*member).empty()) names.push_back(job.outputs.*member);
  }
  return names;
}

}  // namespace

struct JobList::State {
  struct Group {
    JobRequest request;
    std::size_t end = 0;                ///< The number after that of its last job.
    std::vector<std::string> stills{};  ///< If there are any, they are the frames of its only job.
  };

  [[nodiscard]] const Group& group_of(int number) const {
    return *std::ranges::upper_bound(groups, static_cast<std::size_t>(number), {}, &Group::end);
  }

  /// Recordings and segments are named by patterns for `strftime`.
  [[nodiscard]] bool is_of_times(const std::string& video, const WriterOptions& writing) const {
    return (is_live || (writing.segment_s && !has_clip(video))) && !is_url(video) &&
           extension_of(video) != ".m3u8";
  }

  [[nodiscard]] std::string fill_in(const std::string& pattern, int number, bool of_times = false) const {
    if (pattern.find_first_of("{}") == std::string::npos) return pattern;
    const FoundInput& input = inputs.at(number);
    Placeholders values = placeholders_of(input.source, input.path_at, number);
    if (const std::string& name = group_of(number).request.name; !name.empty())
      values.name = values.path = name;
    if (of_times) values.double_percents();
    return io::filled_in(pattern, values);
  }

  void append(std::vector<FoundInput> found) {
    for (FoundInput& input : found) {
      guard.add(input.source);
      inputs.push_back(std::move(input));
    }
  }

  std::vector<Group> groups;
  std::deque<FoundInput> inputs;
  InputGuard guard{std::vector<std::string>()};
  EarlierOutputs earlier;
  Destinations reports;
  bool is_live = false;
};

JobList::JobList() : state_(std::make_unique<State>()) {}
JobList::JobList(JobList&& other) noexcept = default;
JobList& JobList::operator=(JobList&& other) noexcept = default;
JobList::~JobList() = default;

void JobList::add(JobRequest request) {
  require_fitting_patterns(request);
  const std::vector<std::string> named = std::exchange(request.inputs, {});
  const bool has_templates = std::ranges::all_of(request.videos, is_template);
  std::vector<std::string> stills = std::exchange(request.stills, {});
  if (!stills.empty()) {
    if (looks_like_video(stills.front()))
      throw UsageError("for a list of videos, the output's name needs {name} or {n}, as in 'out/{name}.mp4'");
    for (const std::string& file : stills) state_->guard.add(file);
    state_->append({{glob_like(stills.front())}});
  }
  if (stills.empty() && !has_templates && request.input_list.empty() && are_stills(named)) {
    const std::string name = glob_like(*std::ranges::find_if(named, looks_like_still));
    stills = stills_among(name, named);
    for (const std::string& file : named) state_->guard.add(file);
    state_->append({{name}});
  }
  for (const std::string& input : stills.empty() ? named : std::vector<std::string>()) {
    std::vector<FoundInput> found = videos_of(input, has_templates, request.recursive);
    if (found.empty()) {
      found.push_back({input});
    } else {
      if (request.skip_existing) require_lasting_names(request);
      state_->earlier.remove(request, input, found);
    }
    if (found.empty()) throw Error(input + " holds no video but the outputs of an earlier run");
    state_->append(std::move(found));
  }
  for (const std::string& file : std::exchange(state_->earlier.doubtful, {})) state_->guard.add(file);
  if (!request.input_list.empty()) {
    if (request.input_list != "-") state_->guard.add(request.input_list);
    state_->append(read_input_list(request.input_list));
  }
  if (std::ranges::count(state_->inputs, "-", &FoundInput::source) + (request.input_list == "-" ? 1 : 0) > 1)
    throw UsageError("standard input can be read only once");
  state_->groups.push_back({std::move(request), state_->inputs.size(), std::move(stills)});
}

void JobList::set_reports(const Destinations& patterns) {
  for (const auto member : kReports) {
    if (has_clip(patterns.*member) || has_rendition(patterns.*member))
      throw UsageError(patterns.*member +
                       " is written for a whole input, so it takes no {clip} or {rendition}");
  }
  state_->reports = patterns;
}

void JobList::set_live() {
  state_->is_live = true;
}

int JobList::size() const {
  return static_cast<int>(state_->inputs.size());
}

Job JobList::job(int number) const {
  const auto& [request, end, stills] = state_->group_of(number);
  Job job{.number = number, .input = state_->inputs.at(number).source, .stills = stills};
  const auto name = [&](const std::string& pattern, bool of_times) {
    job.makes_folders |= is_template(pattern) || has_clip(pattern) || has_rendition(pattern);
    return state_->fill_in(pattern, number, of_times);
  };
  for (const auto member : kReports) job.outputs.*member = name(state_->reports.*member, false);
  job.outputs.thumbnail = name(request.thumbnail, false);
  for (const std::string& pattern : request.videos) {
    std::string& video =
        job.outputs.video.empty() ? job.outputs.video : job.outputs.more_videos.emplace_back();
    video = name(pattern, state_->is_of_times(pattern, request.writing));
    // An input may have "{clip}" in its own name, and the last one counts.
    if (request.writing.clips && ClipName::is_in(video) && !has_clip(pattern))
      video = with_suffix(video, "-{clip}");
  }
  return job;
}

std::size_t JobList::request_of(int number) const {
  return &state_->group_of(number) - state_->groups.data();
}

std::string JobList::shown(int number) const {
  const std::string& name = state_->group_of(number).request.name;
  return name.empty() ? shown_name(state_->inputs.at(number).source) : name;
}

std::string JobList::filled_in(const std::string& pattern, int number) const {
  return state_->fill_in(pattern, number);
}

std::vector<int> JobList::pending() const {
  std::vector<int> numbers;
  for (int number = 0; number < size(); ++number) {
    const JobRequest& request = state_->group_of(number).request;
    if (!request.skip_existing || !is_finished(job(number), request.writing, request.ladder))
      numbers.push_back(number);
  }
  return numbers;
}

void JobList::require_writable(const std::vector<int>& pending,
                               const std::vector<std::string>& others) const {
  const auto outputs_of = [&](int number) {
    const JobRequest& request = state_->group_of(number).request;
    const Job own = job(number);
    std::vector<std::string> names = media_of(own, request.writing, request.ladder);
    std::ranges::move(reports_of(own), std::back_inserter(names));
    return names;
  };
  for (const int number : pending) {
    std::vector<std::string> names = others;
    std::ranges::move(outputs_of(number), std::back_inserter(names));
    const std::string& input = state_->inputs[number].source;
    require_distinct_outputs(std::vector(std::min(size(), 2), input), names);
    const Job own = job(number);
    for (const std::string& report : reports_of(own)) require_no_video_at(report);
    for (const std::string& video : state_->is_live ? std::vector<std::string>() : own.outputs.videos())
      require_container(video, state_->group_of(number).request.writing);
  }
  const auto hash_of = [](const std::string& name) {
    return std::hash<std::string>()(is_url(name) || name == "-" ? name : follow_links(name).string());
  };
  // Jobs that are skipped count too, or one would be skipped for the sake of another's output.
  std::vector<std::pair<std::size_t, int>> writers;
  for (int number = 0; number < size(); ++number) {
    for (const std::string& name : outputs_of(number)) writers.emplace_back(hash_of(name), number);
  }
  std::ranges::sort(writers);
  for (std::size_t i = 1; i < writers.size(); ++i) {
    const auto [hash, number] = writers[i];
    const int other = writers[i - 1].second;
    if (hash != writers[i - 1].first || number == other) continue;
    const std::vector<std::string> names = outputs_of(number);
    if (state_->inputs[other].source == state_->inputs[number].source)
      throw UsageError(shown(number) + " is given twice; to convert it twice, add {n} to the output's name");
    const bool differ_in_extension = filled_in("{path}", other) == filled_in("{path}", number);
    throw UsageError(shown(other) + " and " + shown(number) + " would both be written to " +
                     shown_name(*std::ranges::find(names, hash, hash_of)) + "; add " +
                     (differ_in_extension ? "{ext}" : "{path}") + " or {n} to the output's name");
  }
}

void JobList::begin() const {
  state_->earlier.stamp();
}

}  // namespace vpipe::io
