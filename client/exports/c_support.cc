#include "client/exports/c_support.h"

#include <absl/strings/str_replace.h>

namespace tunefleet::client {

// Headers of several releases may meet in one program. Whoever changes what this code does raises
// the number here and in its guards.
std::string WithOwnNames(std::string_view code) {
  return absl::StrReplaceAll(std::string(code), {{"$", "tunefleet1_"}});
}

std::string NearestInC() {
  return WithOwnNames(R"(#ifndef TUNEFLEET1_NEAREST
#define TUNEFLEET1_NEAREST
typedef struct { int $index; int $rank; double $distance; } $nearest;
static inline int $same(const char* $a, const char* $b) {
  for (; $a && *$a == *$b; ++$a, ++$b) {
    if (!*$a) return 1;
  }
  return 0;
}
/* The larger over the smaller, or 0 for other signs. */
static inline double $ratio(double $a, double $b) {
  if (($a > 0) != ($b > 0) || ($a < 0) != ($b < 0)) return 0;
  if ($b == 0) return 1;
  return $a / $b < $b / $a ? $b / $a : $a / $b;
}
static inline void $offer($nearest* $n, int $index, int $rank, double $distance) {
  if (!($distance >= 1)) return;
  if ($n->$index >= 0 &&
      ($rank != $n->$rank ? $rank > $n->$rank : $distance >= $n->$distance)) return;
  $n->$index = $index;
  $n->$rank = $rank;
  $n->$distance = $distance;
}
#endif
)");
}

std::string ArithmeticInC() {
  return WithOwnNames(R"(#ifndef TUNEFLEET1_ARITHMETIC
#define TUNEFLEET1_ARITHMETIC
/* Numbers as a job's expressions have them. The kinds are 0: failed, 1: integer, 2: float. */
typedef struct { int $kind; long long $i; double $d; } $number;
static inline $number $make(int $kind, long long $i, double $d) {
  const $number $n = {$kind, $i, $d};
  return $n;
}
static inline $number $failed(void) { return $make(0, 0, 0); }
static inline $number $int(long long $i) { return $make(1, $i, (double)$i); }
static inline $number $float(double $d) { return $make(2, 0, $d); }
static inline int $holds($number $a) { return $a.$d != 0; }
static inline $number $and($number $a, $number $b) { return $holds($a) ? $b : $a; }
static inline $number $or($number $a, $number $b) { return $holds($a) || !$a.$kind ? $a : $b; }
static inline $number $if($number $c, $number $a, $number $b) {
  return !$c.$kind ? $c : $holds($c) ? $a : $b;
}
static inline unsigned long long $magnitude(long long $i) {
  return $i < 0 ? 0 - (unsigned long long)$i : (unsigned long long)$i;
}
/* It rounds once. */
static inline double $quotient(long long $a, long long $b) {
  const unsigned long long $d = $magnitude($b);
  unsigned long long $q = $magnitude($a) / $d, $r = $magnitude($a) % $d;
  double $scale = ($a < 0) == ($b < 0) ? 1 : -1;
  for (; $a != 0 && $q >> 62 == 0; $scale *= 2) {
    $q = 2 * $q + (2 * $r >= $d);
    $r = 2 * $r % $d;
  }
  return (double)($q | ($r != 0)) / $scale;
}
static inline $number $product(long long $a, long long $b) {
  const unsigned long long $most = 9223372036854775807ULL + (($a < 0) != ($b < 0));
  return $b != 0 && $magnitude($a) > $most / $magnitude($b) ? $failed() : $int($a * $b);
}
/* Only the base 2 comes here with a negative exponent. */
static inline $number $power(long long $a, long long $b) {
  $number $p = $b < 0 ? $float(1) : $int(1);
  for (; $b < 0 && $p.$d != 0; ++$b) $p.$d /= 2;
  if ($b > 64 && $magnitude($a) < 2) $b = 2 + $b % 2;
  for (; $b > 0 && $p.$kind; --$b) $p = $product($p.$i, $a);
  return $p;
}
/* 'f' is floor division, 'p' a power, and '<' and '>' are shifts. */
static inline $number $on_integers(long long $a, char $op, long long $b) {
  const long long $top = 9223372036854775807, $bottom = -$top - 1;
  switch ($op) {
    case '+': return ($b > 0 ? $a > $top - $b : $a < $bottom - $b) ? $failed() : $int($a + $b);
    case '-': return ($b < 0 ? $a > $top + $b : $a < $bottom + $b) ? $failed() : $int($a - $b);
    case '*': return $product($a, $b);
    case 'p': return $power($a, $b);
    case '&': return $int($a & $b);
    case '^': return $int($a ^ $b);
    case '|': return $int($a | $b);
    case '>': return $b < 0 ? $failed() : $int($a >> ($b < 63 ? $b : 63));
    case '<':
      if ($b >= 0 && $b < 63) return $product($a, 1LL << $b);
      return $b > 0 && $a == 0 ? $int(0) : $b == 63 && $a == -1 ? $int($bottom) : $failed();
    default: break;
  }
  if ($b == 0) return $failed();
  if ($op == '/') return $float($quotient($a, $b));
  if ($b == -1) return $op == '%' ? $int(0) : $product($a, -1);
  if ($a % $b == 0 || ($a < 0) == ($b < 0)) return $int($op == '%' ? $a % $b : $a / $b);
  return $int($op == '%' ? $a % $b + $b : $a / $b - 1);
}
static inline double $floor(double $d) {
  if (!($d > -1e18 && $d < 1e18)) return $d;
  return (double)(long long)$d > $d ? (double)(long long)$d - 1 : (double)(long long)$d;
}
static inline double $fmod(double $a, double $b) {
  const double $m = $b < 0 ? -$b : $b;
  double $r = $a < 0 ? -$a : $a, $s = $m;
  if ($r - $r != 0 || $m != $m) return $r - $r + $m;
  if ($r < $m) return $a;
  while ($s + $s <= $r) $s += $s;
  for (; $s >= $m; $s /= 2) {
    if ($r >= $s) $r -= $s;
  }
  return $a < 0 ? -$r : $r;
}
static inline $number $on_floats(double $a, char $op, double $b) {
  volatile double $q; /* So that no product is fused with a sum. */
  double $r;
  int $up;
  if ($op == '+' || $op == '-') return $float($op == '+' ? $a + $b : $a - $b);
  $q = $a * $b;
  if ($op == '*') return $float($q);
  if ($b == 0 || ($op != '/' && $op != 'f' && $op != '%')) return $failed();
  if ($op == '/') return $float($a / $b);
  $r = $fmod($a, $b);
  $up = $r != 0 && ($r < 0) != ($b < 0);
  if ($op == '%') return $float($up ? $r + $b : $r);
  $q = ($a - $r) / $b - $up;
  return $float($q - $floor($q) > 0.5 ? $floor($q) + 1 : $floor($q));
}
static inline $number $calc($number $a, char $op, $number $b) {
  if (!$a.$kind || !$b.$kind) return $failed();
  return ($a.$kind | $b.$kind) == 1 ? $on_integers($a.$i, $op, $b.$i)
                                    : $on_floats($a.$d, $op, $b.$d);
}
/* 'f' rounds down, 'c' up, 'r' to the nearest or even, and 'i' towards 0. */
static inline $number $whole(char $how, $number $a) {
  long long $i;
  double $rest;
  if ($a.$kind != 2) return $a;
  if (!($a.$d >= -9223372036854775808.0 && $a.$d < 9223372036854775808.0)) return $failed();
  $i = (long long)$a.$d;
  $rest = $a.$d - (double)$i;
  if ($how == 'r' && $i % 2 != 0) return $int($i + ($rest >= 0.5) - ($rest <= -0.5));
  if ($how == 'r') return $int($i + ($rest > 0.5) - ($rest < -0.5));
  return $int($i + ($how == 'c' && $rest > 0) - ($how == 'f' && $rest < 0));
}
/* The orders that make it true are the sum of 1: less, 2: equal, 4: greater, 8: none. */
static inline $number $compare($number $a, int $orders, $number $b) {
  int $order = $a.$d < $b.$d ? 1 : $a.$d > $b.$d ? 4 : $a.$d == $b.$d ? 2 : 8;
  if (!$a.$kind || !$b.$kind) return $failed();
  if ($order == 2 && ($a.$kind | $b.$kind) != 2) {
    const $number $x = $whole('i', $a), $y = $whole('i', $b);
    $order = !$x.$kind ? 4 : !$y.$kind ? 1 : $x.$i < $y.$i ? 1 : $x.$i > $y.$i ? 4 : 2;
  }
  return $int(($orders & $order) != 0);
}
static inline $number $min($number $a, $number $b) { return $if($compare($b, 1, $a), $b, $a); }
static inline $number $max($number $a, $number $b) { return $if($compare($b, 4, $a), $b, $a); }
#endif
)");
}

}  // namespace tunefleet::client
