// The order of the intra wavefront.

#include <algorithm>
#include <vector>

#include "gpu/h264/intra/stages.hpp"
#include "gpu/runtime/pool.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/videos.hpp"

namespace vpipe::test {
namespace {

/// x + 2y, with y counted from the top of the slice.
std::vector<int> slice_diagonals(const Geometry& size, const h264::Slicing& slicing) {
  std::vector<int> diagonals(size.macroblocks());
  for (int i = 0; i < size.macroblocks(); ++i)
    diagonals[i] = i % size.mb_width + 2 * ((i - slicing.first(slicing.slice_of(i))) / size.mb_width);
  return diagonals;
}

void check_intra_order(const Geometry& size, const std::vector<bool>& intra, int slices = 1) {
  using namespace gpu;
  using namespace gpu::h264;
  Pool pool(Pool::Kind::mapped);
  const auto memory = pool.take<int>(Wavefront::ints(size));
  const Wavefront wavefront{memory.get(), size.macroblocks()};
  for (int i = 0; i < size.macroblocks(); ++i) wavefront.mark(i, !intra[i]);
  const auto job = pool.take<PictureJob>(1);
  job[0] = {};
  job[0].size = size;
  job[0].type = PictureType::b;
  job[0].slicing = {size, slices};
  job[0].wavefront = wavefront;
  const auto spans = pool.take<Span>(1);
  Timeline timeline{spans.get()};
  const CudaStream stream = make_stream();
  order_intra({job.get(), job.get(), 0, 1, stream.get(), &timeline}, Pass::all);
  check(cudaStreamSynchronize(stream.get()), "run the kernel");

  const std::vector<int> diagonals = slice_diagonals(size, job[0].slicing);
  REQUIRE(*wavefront.count() == std::ranges::count(intra, true));
  std::vector<int> order(wavefront.order(), wavefront.order() + *wavefront.count());
  CHECK(std::ranges::is_sorted(order, {}, [&](int index) { return diagonals.at(index); }));
  std::ranges::sort(order);
  CHECK(std::ranges::adjacent_find(order) == order.end());
  CHECK(std::ranges::all_of(order, [&](int index) { return intra[index]; }));
}

TEST_CASE("intra macroblocks are listed once each, by diagonal", "[intra order]") {
  const int seed = GENERATE(range(0, 40));
  CAPTURE(seed);
  Random random(seed);
  const Geometry size(16 * random.between(1, 40), 16 * random.between(1, seed % 8 == 0 ? 300 : 24));
  const int tenths = seed % 11;
  std::vector<bool> intra(size.macroblocks());
  std::generate(intra.begin(), intra.end(), [&] { return random.between(0, 9) < tenths; });
  check_intra_order(size, intra, 1 + seed % 5);
}

TEST_CASE("the tallest and the largest pictures fit the order's tables", "[intra order]") {
  const Geometry size = GENERATE(Geometry(2112, 16880), Geometry(8192, 4352));
  check_intra_order(size, std::vector<bool>(size.macroblocks(), true));
}

TEST_CASE("a macroblock's row is found with no division", "[geometry]") {
  int wrong = 0;
  for (int columns = 1; columns <= 1055; ++columns) {
    const Geometry size(16 * columns, 16);
    for (int row = 0; row < std::min(1055, 139264 / columns); ++row)
      wrong += size.row_of(row * columns) != row || size.row_of(row * columns + columns - 1) != row ? 1 : 0;
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace vpipe::test
