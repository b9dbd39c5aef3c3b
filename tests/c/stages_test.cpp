// The stages and the look-ahead give from C, on the GPU, what they give from C++ on the CPU.

#include <cstring>

#include "tests/c/from_c.hpp"
#include "vpipe/stencil.hpp"

namespace vpipe::test {
namespace {

const Video kMoving = make_video(Content::drift, 48, 32, 4, 3);

template <class A, class B>
bool same_bytes(const std::vector<A>& expected, const B* got) {
  return std::memcmp(static_cast<const void*>(expected.data()), static_cast<const void*>(got),
                     expected.size() * sizeof(A)) == 0;
}

}  // namespace

TEST_CASE("each stage gives the same results") {
  const auto plane = [](int i) { return SamplePlane{kMoving.frames[i].data(), 48, 48, 32}; };
  const auto c_plane = [](int i) { return vpipe_sample_plane{kMoving.frames[i].data(), 48, 48, 32}; };
  constexpr std::size_t kBlocks = block_count(48, 32, 8);
  Stages expected;
  vpipe_stages* stages = nullptr;
  ok(vpipe_stages_open(0, &stages));

  std::vector<BlockVector> predictors(kBlocks, {2, -1});
  std::vector<BlockMotion> motion(kBlocks);
  std::vector<vpipe_block_motion> c_motion(kBlocks);
  const MotionJob search{plane(1), plane(0), {motion.data(), kBlocks}, {predictors.data(), kBlocks}};
  expected.search_motion({&search, 1}, {.block_size = 8, .range = 3, .lambda = 20});
  const vpipe_motion_job c_search{
      sizeof c_search, c_plane(1), c_plane(0), {c_motion.data(), kBlocks}, {predictors.data(), kBlocks}};
  vpipe_motion_settings settings;
  ok(vpipe_motion_settings_init(&settings, sizeof settings));
  CHECK(settings.range == MotionSettings().range);
  settings = {sizeof settings, 8, 3, 20};
  ok(vpipe_stages_search_motion(stages, &c_search, 1, &settings, nullptr));
  CHECK(same_bytes(motion, c_motion.data()));
  CHECK((c_motion[9].vector.y == motion[9].vector.y && c_motion[9].cost == motion[9].cost));

  std::vector<std::uint32_t> costs(kBlocks);
  std::vector<std::uint32_t> c_costs(kBlocks);
  const IntraJob intra{plane(0), {costs.data(), kBlocks}};
  expected.intra_costs({&intra, 1}, 8);
  const vpipe_intra_job c_intra{sizeof c_intra, c_plane(0), {c_costs.data(), kBlocks}};
  ok(vpipe_stages_intra_costs(stages, &c_intra, 1, 8, nullptr));
  CHECK(c_costs == costs);

  Bytes filtered(48 * 32);
  Bytes c_filtered(48 * 32);
  const DenoiseJob denoise{plane(0), {filtered.data(), 48, 48, 32}};
  expected.denoise({&denoise, 1}, 7);
  const vpipe_denoise_job c_denoise{sizeof c_denoise, c_plane(0), {c_filtered.data(), 48, 48, 32}};
  ok(vpipe_stages_denoise(stages, &c_denoise, 1, 7, nullptr));
  CHECK(c_filtered == filtered);

  PlaneSums sums;
  vpipe_plane_sums c_sums{};
  const ReduceJob reduce{plane(1), {&sums, 1}, plane(0), 1000};
  expected.reduce({&reduce, 1});
  const vpipe_reduce_job c_reduce{sizeof c_reduce, c_plane(1), {&c_sums, 1}, c_plane(0), 1000};
  ok(vpipe_stages_reduce(stages, &c_reduce, 1, nullptr));
  CHECK((c_sums.psnr == sums.psnr && c_sums.minimum == sums.minimum && c_sums.sum == sums.sum));

  vpipe_plane_sums halves[2]{};
  vpipe_reduce_job c_stack{sizeof c_stack, c_plane(1), {halves, 2}, c_plane(0), 0, 2, 48 * 16, 48 * 16};
  c_stack.plane.height = c_stack.reference.height = 16;
  ok(vpipe_stages_reduce(stages, &c_stack, 1, nullptr));
  CHECK(halves[0].squared_error + halves[1].squared_error == sums.squared_error);

  std::size_t bytes = 0;
  ok(vpipe_stages_device_memory(stages, &bytes));
  CHECK(bytes > 0);
  vpipe_stages_close(stages);
}

TEST_CASE("the stencil gives the same result, with any settings") {
  const std::vector<float> start(kMoving.frames[0].begin(), kMoving.frames[0].end());
  std::vector<float> expected = start;
  Stencil().run({start.data(), 192, 48, 48, Memory::host, SampleType::float32},
                {expected.data(), 192, 48, 48, Memory::host, SampleType::float32}, 5);
  const int gpus[] = {0, 0};
  vpipe_stencil_settings settings{sizeof settings, gpus, 2, 8000, 2};
  vpipe_stencil* stencil = nullptr;
  for (const bool on_gpu : {false, true}) {
    std::vector<float> found = start;
    const vpipe_sample_plane plane{found.data(), 192, 48, 48, VPIPE_MEMORY_HOST, VPIPE_SAMPLES_FLOAT32};
    ok(vpipe_stencil_open(on_gpu ? &settings : nullptr, &stencil));
    ok(vpipe_stencil_run(stencil, &plane, &plane, 5, nullptr));
    CHECK(found == expected);
    std::size_t bytes = 0;
    ok(vpipe_stencil_device_memory(stencil, &bytes));
    CHECK((on_gpu ? bytes > 0 && bytes <= 8000 : bytes == 0));
    refused(vpipe_stencil_run(stencil, &plane, nullptr, 1, nullptr), "`result` is null");
    vpipe_stencil_close(stencil);
  }
  settings.gpus = nullptr;
  refused(vpipe_stencil_open(&settings, &stencil), "`settings.gpus` is null");
}

TEST_CASE("the look-ahead's pictures and offsets steer an encoder, from the host or the device") {
  const int memory = GENERATE(as<int>{}, VPIPE_MEMORY_HOST, VPIPE_MEMORY_DEVICE);
  LookAhead expected(kMoving.format, {.depth = 8, .strength = 3, .denoise = 2, .pictures = true});
  vpipe_look_ahead_settings settings;
  ok(vpipe_look_ahead_settings_init(&settings, sizeof settings));
  CHECK((settings.gpu == VPIPE_UNSET && settings.depth == LookAheadSettings().depth));
  settings = {sizeof settings, 0, 8, 3, 2, 1, memory};
  const vpipe_video_format format = c_format(kMoving);
  vpipe_look_ahead* look_ahead = nullptr;
  ok(vpipe_look_ahead_open(&format, &settings, &look_ahead));
  vpipe_frame_analysis got{sizeof got};
  for (std::size_t i = 0; i < kMoving.frames.size(); ++i) {
    const vpipe_frame frame = c_frame(kMoving, i);
    expected.submit({kMoving.picture(i), frame.pts});
    ok(vpipe_look_ahead_submit(look_ahead, &frame));
    CHECK(vpipe_look_ahead_receive(look_ahead, &got, nullptr) == VPIPE_AGAIN);
  }
  expected.finish();
  ok(vpipe_look_ahead_finish(look_ahead));

  const DeviceStream stream(0);
  Encoder steered(kMoving.format, {});
  const CEncoder encoder = c_open(format);
  while (const auto want = expected.receive()) {
    steered.submit({*want->picture, want->pts}, {.qp_offsets = want->qp_offsets});
    ok(vpipe_look_ahead_receive(look_ahead, &got, stream.cuda_stream()));
    CHECK((got.frame == want->frame && got.inter_cost == want->inter_cost &&
           got.intra_cost == want->intra_cost));
    REQUIRE(got.memory == memory);
    if (memory == VPIPE_MEMORY_HOST) CHECK(got.macroblocks[5].inter_cost == want->macroblocks[5].inter_cost);
    const vpipe_frame frame{sizeof frame, {got.picture[0], got.picture[1], got.picture[2]},
                            got.pts,      0,
                            nullptr,      stream.cuda_stream(),
                            memory};
    const vpipe_directions directions{sizeof directions, 0, memory, got.qp_offsets, got.macroblock_count};
    ok(vpipe_encoder_submit(encoder.get(), &frame, &directions));
  }
  CHECK(vpipe_look_ahead_receive(look_ahead, &got, stream.cuda_stream()) == VPIPE_END);
  CHECK(c_drain(encoder) == drain(steered));
  std::size_t bytes = 0;
  ok(vpipe_look_ahead_device_memory(look_ahead, &bytes));
  CHECK(bytes > 0);
  vpipe_look_ahead_close(look_ahead);
}

}  // namespace vpipe::test
