! Transposes a matrix block by block. The source is preprocessed, so parameters are macros.
module transposition
  implicit none
contains
  subroutine transpose_blocked(b, a, n)
    integer, intent(in) :: n
    real(8), intent(out) :: b(n, n)
    real(8), intent(in) :: a(n, n)
    integer :: i, j, i0, j0

    do j0 = 1, n, block_j
      do i0 = 1, n, block_i
        do j = j0, min(j0 + block_j - 1, n)
          do i = i0, min(i0 + block_i - 1, n)
            b(i, j) = a(j, i)
          end do
        end do
      end do
    end do
  end subroutine
end module
