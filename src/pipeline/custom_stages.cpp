#include "src/pipeline/custom_stages.hpp"

#include <algorithm>
#include <utility>

#include "vpipe/error.hpp"
#include "vpipe/stats.hpp"

namespace vpipe {
namespace {

bool is_name_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

}  // namespace

void CustomStages::add(CustomStage stage) {
  if (stage.name.empty() || !std::ranges::all_of(stage.name, is_name_character))
    throw UsageError("a stage's name is one or more letters, digits and underscores");
  if (!stage.run) throw UsageError("the stage " + stage.name + " has no function to run");
  if (std::ranges::count(stages_, stage.name, &CustomStage::name) != 0)
    throw UsageError("the encoder already has a stage named " + stage.name);
  if (size() == kMaxCustomStages)
    throw UsageError("an encoder takes at most " + std::to_string(kMaxCustomStages) + " custom stages");
  stages_.push_back(std::move(stage));
}

std::vector<std::string> CustomStages::names() const {
  std::vector<std::string> names(stages_.size());
  std::ranges::transform(stages_, names.begin(), &CustomStage::name);
  return names;
}

void CustomStages::run(int index, const StageBatch& batch) const {
  const CustomStage& stage = stages_[index];
  try {
    if (!stopped_) stage.run(batch);
  } catch (const std::exception& error) {
    on_failure_(std::make_exception_ptr(Error("the stage " + stage.name + " failed: " + error.what())));
  } catch (...) {
    on_failure_(std::make_exception_ptr(Error("the stage " + stage.name + " failed")));
  }
}

}  // namespace vpipe
