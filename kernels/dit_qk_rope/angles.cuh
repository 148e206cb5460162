// By how much each pair of a head turns.
#pragma once

// The cosine and the sine, for a token that is counted along its row, then its frame, then time.
inline float2 turn_of(int pair, int token, int height, int width) {
  const int position = pair < 22 ? token / width / height : pair < 43 ? token / width % height : token % width;
  const float share = pair < 22 ? pair / 22.0f : (pair - 22) % 21 / 21.0f;
  const float half_turns = position * exp10f(-4 * share) * 0.318309886f;  // over π, which spares a slow reduction
  return {cospif(half_turns), sinpif(half_turns)};
}

__forceinline__ void rotate(float& a, float& b, float2 turn) {
  const float first = a * turn.x - b * turn.y;
  b = a * turn.y + b * turn.x;
  a = first;
}
