// The subcommands of `vpipe-bench` that set a naive way against better ones.
#pragma once

#include <memory>

#include "tools/common/arguments/values.hpp"
#include "vpipe/stencil.hpp"

namespace vpipe::tools {

/// A subcommand, whose options become `chosen` if it is the one that was named.
class ExperimentArguments {
 public:
  ExperimentArguments(CLI::App& bench, const std::string& name, const std::string& help,
                      const ExperimentOptions& defaults, std::optional<ExperimentOptions>& chosen)
      : app_(*bench.add_subcommand(name, help)), options_(std::make_shared<ExperimentOptions>(defaults)) {
    app_.callback([&chosen, options = options_] { chosen = *options; });
    add("--device", defaults.experiment == Experiment::stencil ? "cuda[:N,...]" : "cuda[:N]",
        "Where to run" + by_default("cuda:0"), [](ExperimentOptions& options, const std::string& text) {
          if (text != "cuda") options.gpus = to_gpus(text);
          if (options.gpus.empty()) throw UsageError("--device must name a GPU for this, not '" + text + "'");
          if (options.gpus.size() > 1 && options.experiment != Experiment::stencil)
            throw UsageError("--device takes one GPU for this");
        });
    number("--repeats", &ExperimentOptions::repeats, 1, 1000, "Timed runs, of which the median counts");
  }

  template <class Store>
  void add(const std::string& option, const std::string& type, const std::string& help, Store store) {
    const auto take = [store, options = options_](const std::string& text) { store(*options, text); };
    app_.add_option_function<std::string>(option, take, help)->type_name(type);
  }

  void number(const std::string& option, int ExperimentOptions::*member, int least, int most,
              const std::string& help) {
    add(option, "N", help + by_default((*options_).*member),
        [=](ExperimentOptions& options, const std::string& text) {
          options.*member = to_number<int>(option, text);
          if (options.*member < least || options.*member > most)
            throw UsageError(option + " must be from " + std::to_string(least) + " to " +
                             std::to_string(most));
        });
  }

  void size(int most, const std::string& help) {
    const std::string usual =
        std::to_string(options_->size.width) + "x" + std::to_string(options_->size.height);
    add("--size", "WxH", help + by_default(usual),
        [most](ExperimentOptions& options, const std::string& text) {
          const auto [width, height] = options.size = io::parse_size("--size", text);
          if (std::min(width, height) < 1 || std::max(width, height) > most)
            throw UsageError("--size must have sides from 1 to " + std::to_string(most));
        });
  }

 private:
  CLI::App& app_;
  std::shared_ptr<ExperimentOptions> options_;
};

inline void add_experiments(CLI::App& bench, BenchOptions& options) {
  constexpr int kMost = 1'000'000;
  ExperimentArguments reduce(bench, "reduce", "Sum many small planes: one at a time, against batched",
                             {Experiment::reduce, {8192, 32}, 2000}, options.experiment);
  reduce.size(kMaxFrameSide, "The size of each plane of floats");
  reduce.number("--count", &ExperimentOptions::count, 1, kMost, "The number of planes");

  ExperimentArguments stencil(bench, "stencil", "Iterate a stencil: plain, fused, split and in bands",
                              {Experiment::stencil, {20'000, 25'000}}, options.experiment);
  stencil.size(kMaxStencilSide, "The size of the plane of floats");
  stencil.number("--iterations", &ExperimentOptions::iterations, 1, kMost, "The iterations in each run");
  stencil.number("--parts", &ExperimentOptions::parts, 1, kMaxStencilParts,
                 "The parts of the split, over all GPUs");
  stencil.add("--budget", "SIZE",
              "Device memory for the bands, as in 500M" + by_default("a quarter of the plane"),
              [](ExperimentOptions& own, const std::string& text) {
                own.budget = io::parse_bytes("--budget", text);
              });

  ExperimentArguments transfer(bench, "transfer",
                               "Upload many small planes: singly, packed and double-buffered",
                               {Experiment::transfer, {1024, 16}, 32'768}, options.experiment);
  transfer.size(kMaxFrameSide, "The size of each plane of bytes");
  transfer.number("--count", &ExperimentOptions::count, 1, kMost, "The number of planes");
  transfer.number("--batch", &ExperimentOptions::batch, 1, kMost, "Planes in each of the two buffers");

  ExperimentArguments completion(bench, "completion",
                                 "Wait for short kernels: four ways, and many threads or one",
                                 {Experiment::completion, {}, 1000}, options.experiment);
  completion.number("--count", &ExperimentOptions::count, 1, kMost, "Jobs of each client");
  completion.number("--threads", &ExperimentOptions::threads, 1, kMostLaunchingThreads, "The most clients");
  completion.number("--kernel-us", &ExperimentOptions::kernel_us, 0, kMost, "Microseconds that a job takes");
}

}  // namespace vpipe::tools
