// Right-looking QR with the whole matrix in registers, for n = 256, 288, 320 and 352 on Hopper, at the accuracy of the
// strict tier.
//
// A strip is 32 columns, and its panel is the part from the diagonal down. Three blocks share a matrix and take the
// strips in turn, so the chain of panels goes round them, and each has two turns off the chain to catch up. In a block,
// two warpgroups of holders keep two strips each, and a third factors. The headers are in ring/:
//
//   phase        who        what                                                                 header
//   1. load      holders    read their strips, and scale each column                             input
//   2. offer     holders    put the next panel P into shared memory, and send its body on        holder, mail
//   3. factor    factorers  turn P'P into Q = I - Y M Y' in FP64, where Y is P but for its top   gram, elimination
//   4. post      factorers  send the head: M, the top of Y, and what the guards have measured    head, guards, mail
//   5. apply     holders    sum C'Y while the head is still being made, then update C, write R   holder, products
//   6. store     factorers  write the panel's V, R and tau, while the next block goes on,        reflectors
//                           or take a column at a time, if P is too ill conditioned for P'P      plain
//   7. replace   factorers  unless Y and M are safe for any C, send Householder's V and T too,   factorer, guards
//                           which a block takes if Y and M are not safe for its own C
//
// Every sum has a fixed order. layout.cuh has what the warps share, and guards.cuh the reason for each limit.
#include <hone/opaque.cuh>
#include <hone/plan.cuh>
#include <hone/wgmma.cuh>

#include "ring/factorer.cuh"
#include "ring/holder.cuh"

// The grid is matrices x blocks of a matrix, for `matrices` from `first_matrix` on. Any further blocks rehearse.
template <int kThreads>
__global__ __launch_bounds__(kThreads, 1) void factor_ring(const __grid_constant__ TensorMap a, float* h, float* tau,
                                                           uint32_t* all_mail, int first_matrix, int matrices, int n,
                                                           int first) {
  using namespace ring;
  Memory& memory = *shuffled_shared(dynamic_shared<Memory>());
  const int matrix = first_matrix + blockIdx.x, role = warpgroup();
  const Job job = {a, matrix, n, first, h, tau, blockIdx.x == matrices};
  Mail* mail = reinterpret_cast<Mail*>(all_mail) + blockIdx.x * kLast;

  if (threadIdx.x == kThreads - 32) {
    init_input_barriers(memory);
    if (owns(first) && !job.rehearses) start_loading(memory, job, 0);  // the first panel gets a head start
  }
  if (warp() < kPanels) init_events(memory, job, warp());
  if (owns(first + 1) && threadIdx.x < kLast) clear_flags(mail[threadIdx.x]);
  meet_grid(job.rehearses);

  if (role < kHolders) {
    grow_registers<192>();
    Holder(memory, job, mail, role).run();
  } else {
    shrink_registers<120>();
    Factorer(memory, job, mail).run();
  }
}

HONE_PLAN(Plan& plan, const Qr& io) {
  using namespace ring;
  const int room = plan.device.multiprocessors / kBlocks, at_once = min(io.batch, room);
  const int first = kPanels - io.n / kWidth;
  if (io.n % kWidth != 0 || first < 0 || first > kBlocks) return plan.decline();
  if (plan.device.capability != 90 || at_once < 1) return plan.decline();

  const int threads = (kHolders + 1) * kGroupThreads;
  const auto mail = plan.scratch<uint32_t>((at_once + 1) * kLast * (sizeof(Mail) / 4));
  for (int matrix = 0; matrix < io.batch; matrix += at_once) {
    const int matrices = min(at_once, io.batch - matrix);
    const int across = matrix == 0 ? min(matrices + 1, room) : matrices;
    plan.launch(kernel("factor_ring", threads),
                {.grid = {across, kBlocks}, .block = threads, .shared = sizeof(Memory), .cooperative = true},
                tiles_of(io.a, io.batch, io.n, io.n, kTileRows), io.h, io.tau, mail, matrix, matrices, io.n, first);
  }
}
