#include "core/job/tolerance.h"

namespace tunefleet {

Tolerance ResolveTolerance(ElementType type, std::optional<double> rtol, std::optional<double> atol,
                           const v1::Verify& verify) {
  // The job's tolerances are meant for its floats. Integers are exact unless they have their own.
  if (!rtol && !IsInteger(type)) rtol = OwnRtol(verify);
  if (!atol && !IsInteger(type)) atol = OwnAtol(verify);
  const Tolerance usual = DefaultTolerance(type);
  Tolerance tolerance = usual;
  if (rtol) {
    tolerance.rtol = *rtol;
    tolerance.rms_tol = IsInteger(type) ? 0 : usual.rms_tol * *rtol / usual.rtol;
  }
  if (atol) {
    tolerance.atol = *atol;
    tolerance.rms_tol = 0;
  }
  tolerance.given = rtol || atol;
  return tolerance;
}

}  // namespace tunefleet
