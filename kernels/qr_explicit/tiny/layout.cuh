// Which lane holds which column, and where things lie in a warp's shared memory.
//
// A team of `lanes` neighbouring lanes has one matrix. Its member i holds the columns i, i + lanes, ... whole, each in
// a slot of `rows` registers. A warp's shared memory first holds its matrices as they came, and then:
// - each team's records, one for each reflector, from which Q is formed;
// - sheets, through which results leave. A sheet has one slot of every lane, with row i of lane l at i * pitch + l.
//   R has a sheet for each slot. Once they are sent, one sheet in their place serves all slots of Q in turn.
#pragma once

namespace tiny {

constexpr int kMostRows = 64, kMostColumns = 32;

// The floats in the record of a reflector of `height` rows.
constexpr int record_size(int height) { return round_up(height + 1, 4); }

// With this pitch, a sheet is written by rows and read by columns without bank conflicts, up to 32 rows.
constexpr int sheet_pitch(int height) { return 32 + std::max(1, 32 / height); }

// All sizes are in floats.
struct Layout {
  int rows, lanes, slots;

  constexpr int teams() const { return 32 / lanes; }
  constexpr int warps() const { return rows <= 16 ? 4 : 2; }
  constexpr int steps() const { return std::min(rows, lanes * slots); }

  // The steps that share their code, as the turns of a loop. Taller matrices would else outgrow the instruction cache.
  constexpr int stage() const { return rows <= 16 ? 1 : 4; }

  // A loop stops at step k. Straight code does not ask, as spare steps are harmless and cost less than the branches.
  constexpr int steps_in_stage(int top, int k) const { return stage() == 1 ? 1 : std::min(stage(), k - top); }

  // An odd multiple of `lanes` puts the teams on different banks. Other sizes stay packed, to be copied in vectors.
  constexpr int input_pitch(int size) const { return size % 4 == 0 ? round_up(size, lanes) | lanes : size; }

  // Where the records of the stage that starts at row `top` begin, among those of a team.
  constexpr int records_before(int top) const {
    int before = 0;
    for (int earlier = 0; earlier < top; earlier += stage()) before += stage() * record_size(rows - earlier);
    return before;
  }
  constexpr int records_pitch() const { return records_before(steps()) | 4; }

  // R's sheets count as r_height() high, but only r_rows() are kept, as the rest is under the diagonal.
  constexpr int r_height() const { return ceil_pow2(steps()); }
  constexpr int r_rows(int slot) const { return std::min(rows, (slot + 1) * lanes); }
  constexpr int r_sheet(int slot) const {
    int start = q_sheet();
    for (int earlier = 0; earlier < slot; ++earlier) start += r_rows(earlier) * sheet_pitch(r_height());
    return start;
  }
  constexpr int q_sheet() const { return teams() * records_pitch(); }

  constexpr int warp_floats() const {
    const int input = teams() * input_pitch(rows * lanes * slots);
    return round_up(std::max(input, std::max(r_sheet(slots), q_sheet() + rows * sheet_pitch(rows))), 4);
  }
};

// The smallest team whose registers have room for the matrix, since every lane pays for each step's scalars.
inline Layout choose_layout(int m, int n) {
  const int rows = max(n <= 4 ? 4 : 8, ceil_pow2(m)), most_slots = rows <= 16 ? 4 : rows == 32 ? 3 : 2;
  const int lanes = max(4, ceil_pow2(ceil_div(n, most_slots)));
  return {rows, lanes, ceil_div(n, lanes)};
}

__forceinline__ int own_lane() { return threadIdx.x % 32; }

// The first record of this lane's team for the stage at row kTop. `shared` is the warp's.
template <Layout kLayout, int kTop>
__forceinline__ float* first_record(float* shared) {
  constexpr int kPitch = kLayout.records_pitch(), kBefore = kLayout.records_before(kTop), kLanes = kLayout.lanes;
  return shared + own_lane() / kLanes * kPitch + kBefore;
}

}  // namespace tiny
