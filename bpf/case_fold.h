// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Folds a name as a case-insensitive folder compares it, as far as ASCII is concerned.
#pragma once

#include <linux/types.h>

// Characters are their UTF-8 bytes, packed with the first byte highest.
static inline int cordon_character_is_whole(__u32 bytes) {
  return bytes < 0xc0 || (bytes > 0xff && bytes < 0xe000) || (bytes > 0xffff && bytes < 0xf00000) ||
         bytes > 0xffffff;
}

// Unicode's Default_Ignorable_Code_Point, which the kernel's comparison skips.
static inline int cordon_character_is_ignorable(__u32 c) {
  return c == 0xc2ad || c == 0xcd8f || c == 0xd89c || c == 0xe1859f || c == 0xe185a0 || c == 0xe19eb4 ||
         c == 0xe19eb5 || (c >= 0xe1a08b && c <= 0xe1a08f) || (c >= 0xe2808b && c <= 0xe2808f) ||
         (c >= 0xe280aa && c <= 0xe280ae) || (c >= 0xe281a0 && c <= 0xe281af) || c == 0xe385a4 ||
         (c >= 0xefb880 && c <= 0xefb88f) || c == 0xefbbbf || c == 0xefbea0 ||
         (c >= 0xefbfb0 && c <= 0xefbfb8) || (c >= 0xf09bb2a0 && c <= 0xf09bb2a3) ||
         (c >= 0xf09d85b3 && c <= 0xf09d85ba) || (c >= 0xf3a08080 && c <= 0xf3a0bfbf);
}

// Gives the ASCII that a character equals when case is ignored, nothing, or the character itself.
static inline __u32 cordon_fold_character(__u32 c) {
  if (c < 0x80) return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
  switch (c) {
    case 0xc5bf:  // long s
      return 's';
    case 0xe284aa:  // Kelvin sign
      return 'k';
    case 0xcdbe:  // Greek question mark
      return ';';
    case 0xe1bfaf:  // Greek varia
      return '`';
    case 0xc39f:  // sharp s, small and capital
    case 0xe1ba9e:
      return 's' << 8 | 's';
    case 0xefac80:  // the Latin ligatures
      return 'f' << 8 | 'f';
    case 0xefac81:
      return 'f' << 8 | 'i';
    case 0xefac82:
      return 'f' << 8 | 'l';
    case 0xefac83:
      return 'f' << 16 | 'f' << 8 | 'i';
    case 0xefac84:
      return 'f' << 16 | 'f' << 8 | 'l';
    case 0xefac85:
    case 0xefac86:
      return 's' << 8 | 't';
    default:
      return cordon_character_is_ignorable(c) ? 0 : c;
  }
}
