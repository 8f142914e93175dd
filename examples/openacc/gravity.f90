! The potential at each of n bodies, summed over tiles of the others that stay in the cache.
subroutine potential(phi, x, mass, n) bind(c, name="gravity_potential")
  use iso_c_binding
  implicit none
  integer(c_int), value :: n
  real(c_float), intent(out) :: phi(n)
  real(c_float), intent(in) :: x(n, 3), mass(n)
  real(c_float), parameter :: softening = 1e-4
  real(c_float) :: total
  integer :: i, j, j0

  phi = 0
  do j0 = 1, n, bodies_per_tile
    !$acc parallel loop copyin(x, mass) copy(phi) private(total)
    do i = 1, n
      total = 0
      !$acc loop reduction(+:total)
      do j = j0, min(j0 + bodies_per_tile - 1, n)
        total = total + mass(j) / sqrt((x(j, 1) - x(i, 1))**2 + (x(j, 2) - x(i, 2))**2 + &
                                       (x(j, 3) - x(i, 3))**2 + softening)
      end do
      phi(i) = phi(i) - total
    end do
  end do
end subroutine
