// Chooses how many columns of the activations one pass over a row of weights serves.
#pragma once

// A last tile that is not full costs as much as a full one.
inline int tile_width(int bits, int n) {
    (void) bits;
    (void) n;
    return 16;
}
