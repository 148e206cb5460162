// Right-looking QR with the whole matrix in registers, for n = 256, 288, 320 and 352 on Hopper. It is for the
// board tier, and for batches that leave multiprocessors idle.
//
// There the chain of panels decides the time, so it stays inside one block for four panels at a time. A block has 128
// columns, and these parts (the headers are in resident/, and kernel.cuh hands them out):
//
//   two warpgroups   hold 64 columns each, and apply every panel to them         holder, last_square
//   six warps        factor the block's own panels from their Gram matrices      factors
//   one thread       passes panels from block to block through global memory     courier
//
// Gram matrices in FP32 serve only panels that are well conditioned. That is measured for each, and the blocks of a
// matrix that fails factor it again as strips.cu would.
#include <hone/plan.cuh>

#include "resident/kernel.cuh"
#include "strips/strip.cuh"

template <int kPanels, int kSlots>
__global__ __launch_bounds__(resident::kThreads, 1) void factor_resident(const __grid_constant__ TensorMap tiles,
                                                                         const float* a, float* h, float* tau,
                                                                         uint32_t* packed, int* strip_flags,
                                                                         uint32_t* mail, int* flags) {
  using Team = ::Team<kWarps, kSlots, 1>;
  constexpr int kN = kPanels * kWidth;
  static_assert(shared_bytes(kSlots, 1) <= sizeof(resident::Memory::input), "a strip must not overwrite a barrier");
  // A barrier of the grid follows.
  if (blockIdx.y == 0 && threadIdx.x < kPanels) strip_flags[blockIdx.x * kPanels + threadIdx.x] = 0;
  const auto redo = [&] {
    for (int strip = blockIdx.y; strip < kPanels; strip += gridDim.y, __syncthreads()) {
      prepare_for_strip<Team>();
      show_to_async_units();
      __syncthreads();
      const Mailbox<Team> mailbox(reinterpret_cast<Piece*>(packed), strip_flags, blockIdx.x, kPanels, kN);
      const StripPlace place{blockIdx.x, kN, kN, strip, true};
      visit_strip<Team, Kept::compact>(a, h, tau, mailbox, {nullptr, nullptr, 0}, place, {strip, 0, strip},
                                       [](const Panel<Team>&, Posted) {});
    }
  };
  resident::factor<kPanels>(tiles, h, tau, reinterpret_cast<resident::Message*>(mail),
                            reinterpret_cast<resident::Flags*>(flags), kTolerance * kN * FLT_EPSILON, redo);
}

HONE_PLAN(Plan& plan, const Qr& io) {
  const int panels = io.n / kWidth, across = ceil_div(panels, resident::kPanelsInBlock);
  const int64_t batch = io.batch;
  const bool fits = io.n % kWidth == 0 && panels >= resident::kLeastPanels && panels <= resident::kMostPanels &&
                    batch * across <= plan.device.multiprocessors;
  const bool can_redo = 32 * kWarps == resident::kHolderThreads;
  if (kStrict || plan.device.capability != 90 || !fits || !can_redo) return plan.decline();

  const int slots = ceil_div(2 * panels, kWarps);
  const int64_t packed_tiles = batch * panels * tiles_of_panel(kWarps, slots, 1);
  const auto packed = plan.scratch<uint32_t>(packed_tiles * (sizeof(PackedTiles<1>) / 4));
  const auto strip_flags = plan.scratch<int>(batch * panels);
  const auto mail = plan.scratch<uint32_t>(batch * panels * (sizeof(resident::Message) / 4));
  const auto flags = plan.scratch<int>(batch * (sizeof(resident::Flags) / 4));
  plan.launch(kernel("factor_resident", panels, slots),
              {.grid = {io.batch, across},
               .block = resident::kThreads,
               .shared = sizeof(resident::Memory),
               .cooperative = true},
              tiles_of(io.a, batch, io.n, io.n, io.n / 2), io.a, io.h, io.tau, packed, strip_flags, mail, flags);
}
