! online HASH: tunes x inside its own loop, prints the winner, and reports the runs.
program online
  use, intrinsic :: iso_c_binding
  use tunefleet
  implicit none
  type(c_ptr) :: options, query, tuner, config
  integer(c_int64_t) :: x
  character(len=80) :: hash

  call get_command_argument(1, hash)
  query = tunefleet_query_new(trim(hash) // c_null_char)
  call check(tunefleet_query_set_backend(query, "host" // c_null_char))
  call check(tunefleet_query_set_deadline_ms(query, 60000_c_int64_t))
  options = tunefleet_tuner_options_new()
  do x = 0, 39
    call check(tunefleet_tuner_options_add_int(options, "x" // c_null_char, x))
  end do
  tuner = tunefleet_tuner_new(options, query)
  do
    config = tunefleet_tuner_begin_step(tuner)
    x = tunefleet_values_get_int(config, "x" // c_null_char, -1_c_int64_t)
    if (tunefleet_tuner_settled(tuner) == 1) exit
    call check(tunefleet_tuner_end_step(tuner, real(1 + abs(x - 27), c_double)))
  end do
  print '(i0)', x
  call check(tunefleet_tuner_report(tuner))
  call tunefleet_tuner_free(tuner)
  call tunefleet_tuner_options_free(options)
  call tunefleet_query_free(query)

contains

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status >= 0) return
    print '(a)', tunefleet_string(tunefleet_last_error())
    stop 1
  end subroutine

end program online
