// The warpgroup that factors the block's own panels, and brings in those of the other blocks.
#pragma once

#include "ring/head.cuh"
#include "ring/plain.cuh"

namespace ring {

class Factorer {
 public:
  // `mail` is the matrix's.
  __forceinline__ Factorer(Memory& memory, const Job& job, Mail* mail) : memory_(memory), job_(job), mail_(mail) {}

  __forceinline__ void run() const {
    // In a rehearsal, the blocks that are not offered a panel go straight to the elimination.
    const int first = job_.rehearses && !owns(job_.first) ? own_block() : job_.first;
#pragma unroll 1
    for (int k = first; k <= strip_of(kHolders - 1, 1); ++k) {
      const Verdict verdict = owns(k) ? factor(k) : receive(k);
      if (job_.rehearses) return;
      if (owns(k)) finish(k, verdict);
      if (verdict != Verdict::safe && k < strip_of(kHolders - 1, 1)) replace_if_refused(k);
    }
  }

 private:
  __forceinline__ Verdict factor(int k) const {
    const Seat seat;
    const PanelSquares panel = memory_.panel(k);
    Tables& tables = memory_.tables;
    if (k < kLast) blank_mail(seat, mail_[k]);
    announce(memory_.events[k].body);

    if (!job_.rehearses || k == job_.first) sum_gram(seat, panel, k, tables);
    Head head = {};
    seat.has_gram() ? make_top(seat, panel, k, tables, mail_[k], head) : make_m(seat, panel, k, tables, mail_[k], head);
    meet_factorers();
    if (k == kLast) return Verdict::unusable;

    const Seat late;
    const Verdict verdict = tell_holders(late, k, tables.measures[late.lane]);
    if (verdict != Verdict::unusable) place_head(late, panel, k, head);  // else the top of P may be needed
    announce(memory_.events[k].part_of_head(late));
    return verdict;
  }

  __forceinline__ Verdict receive(int k) const {
    const Seat seat;
    Events& events = memory_.events[k];
    if (seat.part == 0) {
      if (k > job_.first) events.room.wait(0);
      receive_squares(mail_[k].body_sent, mail_[k].body, &memory_.panel(k)[k + 1], kLast - k, events.body);
    }
    events.body.wait(0);
    Piece measures;
    const Head head = await_head(seat, mail_[k], measures);
    place_head(seat, memory_.panel(k), k, head), announce(events.part_of_head(seat));
    return tell_holders(seat, k, await_measures(seat, mail_[k], measures));
  }

  // A lane gives the measures of its spot.
  __forceinline__ Verdict tell_holders(Seat seat, int k, const Measures& measures) const {
    Vector<float, 2> gauges;
    const Verdict verdict = weigh(measures, gauges);
    if (seat.part == 0) {
      memory_.gauges[k % kBlocks][seat.lane] = gauges;
      if (seat.lane == 0) memory_.in_doubt[k % kBlocks] = verdict != Verdict::safe;
      announce(memory_.events[k].weighed);
    }
    return verdict;
  }

  // Writes the panel's results, and sends V and T unless Y and M are safe.
  __forceinline__ void finish(int k, Verdict verdict) const {
    const Seat seat;
    const PanelSquares panel = memory_.panel(k);
    Tables& tables = memory_.tables;
    const bool is_last = k == kLast, sends = verdict != Verdict::safe && !is_last;
    const Output output = {job_.corner(k, k), job_.n, job_.tau + job_.row_of(k), memory_.scales[k / kBlocks]};
    if (invert_u(seat, is_last, tables) || verdict != Verdict::unusable) {
      write_triangle(seat, tables, output, is_last);
      write_v(seat, panel, k, tables, output);
      if (sends) turn_m_into_t(seat, tables);
    } else {
      memory_.events[k].judged.wait(0);
      factor_plainly(seat, panel, k, tables, output);
    }
    if (!sends) return;
    pack_reflectors(seat, k, tables, output, mail_[k].reflectors);
    show_to_async_units(), meet_factorers();
    if (seat.member() == 0) release_flag(&mail_[k].reflectors_sent, 1);
    __syncwarp();
  }

  __forceinline__ void replace_if_refused(int k) const {
    Events& events = memory_.events[k];
    if (Seat().part != 0) return;
    events.judged.wait(0);
    if (!uniform(memory_.refused >> k & 1)) return;
    const Mail& mail = mail_[k];
    receive_squares(mail.reflectors_sent, mail.reflectors, &memory_.panel(k).m(k), kPanels + 1 - k, events.reflectors);
  }

  Memory& memory_;
  const Job job_;
  Mail* const mail_;
};

}  // namespace ring
