! The Fortran 2008 interface of libtunefleet. Compile this file with your program.
!
!   use tunefleet
!   query = tunefleet_query_new(GEMM_HASH // c_null_char)
!   status = tunefleet_values_set_int(tunefleet_query_workload(query), "n" // c_null_char, n)
!   answer = tunefleet_get_best_config(query)
!   tile = tunefleet_values_get_int(tunefleet_answer_config(answer), "tile" // c_null_char, one)
!   print *, tunefleet_string(tunefleet_answer_note(answer))
!
! These are the functions of tunefleet/c.h, which explains them. Objects are type(c_ptr), indices
! count from 0, text that goes in ends in c_null_char, and tunefleet_string reads text that comes out.
module tunefleet
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: TUNEFLEET_TYPE_MISSING = 0
  integer(c_int), parameter :: TUNEFLEET_TYPE_BOOL = 1
  integer(c_int), parameter :: TUNEFLEET_TYPE_INT = 2
  integer(c_int), parameter :: TUNEFLEET_TYPE_FLOAT = 3
  integer(c_int), parameter :: TUNEFLEET_TYPE_STRING = 4
  integer(c_int), parameter :: TUNEFLEET_MATCH_NONE = 0
  integer(c_int), parameter :: TUNEFLEET_MATCH_EXACT = 1
  integer(c_int), parameter :: TUNEFLEET_MATCH_NEAREST_WORKLOAD = 2
  integer(c_int), parameter :: TUNEFLEET_MATCH_OTHER_TOOLKIT = 4
  integer(c_int), parameter :: TUNEFLEET_MATCH_SIMILAR_DEVICE = 8
  integer(c_int), parameter :: TUNEFLEET_SOURCE_DEFAULT = 0
  integer(c_int), parameter :: TUNEFLEET_SOURCE_SERVER = 1
  integer(c_int), parameter :: TUNEFLEET_SOURCE_CACHE = 2
  integer(c_int), parameter :: TUNEFLEET_SOURCE_FILE = 3

  interface
    type(c_ptr) function tunefleet_version() bind(c)
      import
    end function
    type(c_ptr) function tunefleet_last_error() bind(c)
      import
    end function
    type(c_ptr) function tunefleet_values_new() bind(c)
      import
    end function
    subroutine tunefleet_values_free(values) bind(c)
      import
      type(c_ptr), value :: values
    end subroutine
    integer(c_int) function tunefleet_values_set_bool(values, name, value) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: value
    end function
    integer(c_int) function tunefleet_values_set_int(values, name, value) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: value
    end function
    integer(c_int) function tunefleet_values_set_float(values, name, value) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
    end function
    integer(c_int) function tunefleet_values_set_string(values, name, value) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(in) :: name(*), value(*)
    end function
    integer(c_int) function tunefleet_values_count(values) bind(c)
      import
      type(c_ptr), value :: values
    end function
    type(c_ptr) function tunefleet_values_name(values, index) bind(c)
      import
      type(c_ptr), value :: values
      integer(c_int), value :: index
    end function
    integer(c_int) function tunefleet_values_type(values, name) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int64_t) function tunefleet_values_get_int(values, name, otherwise) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: otherwise
    end function
    real(c_double) function tunefleet_values_get_float(values, name, otherwise) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: otherwise
    end function
    type(c_ptr) function tunefleet_values_get_string(values, name, otherwise) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(in) :: name(*), otherwise(*)
    end function
    integer(c_size_t) function tunefleet_values_text(values, buffer, size) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(out) :: buffer(*)
      integer(c_size_t), value :: size
    end function
    integer(c_size_t) function tunefleet_values_definitions(values, buffer, size) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(out) :: buffer(*)
      integer(c_size_t), value :: size
    end function
    type(c_ptr) function tunefleet_query_new(kernel) bind(c)
      import
      character(kind=c_char), intent(in) :: kernel(*)
    end function
    subroutine tunefleet_query_free(query) bind(c)
      import
      type(c_ptr), value :: query
    end subroutine
    type(c_ptr) function tunefleet_query_workload(query) bind(c)
      import
      type(c_ptr), value :: query
    end function
    type(c_ptr) function tunefleet_query_specialize(query) bind(c)
      import
      type(c_ptr), value :: query
    end function
    type(c_ptr) function tunefleet_query_default_config(query) bind(c)
      import
      type(c_ptr), value :: query
    end function
    type(c_ptr) function tunefleet_query_limits(query) bind(c)
      import
      type(c_ptr), value :: query
    end function
    integer(c_int) function tunefleet_query_set_backend(query, backend) bind(c)
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: backend(*)
    end function
    integer(c_int) function tunefleet_query_set_device_index(query, index) bind(c)
      import
      type(c_ptr), value :: query
      integer(c_int), value :: index
    end function
    integer(c_int) function tunefleet_query_set_opencl_device(query, cl_device) bind(c)
      import
      type(c_ptr), value :: query, cl_device
    end function
    integer(c_int) function tunefleet_query_set_device(query, device) bind(c)
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: device(*)
    end function
    integer(c_int) function tunefleet_query_set_toolkit(query, toolkit) bind(c)
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: toolkit(*)
    end function
    integer(c_int) function tunefleet_query_set_built_with(query, toolkit) bind(c)
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: toolkit(*)
    end function
    integer(c_int) function tunefleet_query_set_architecture(query, architecture) bind(c)
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: architecture(*)
    end function
    integer(c_int) function tunefleet_query_set_profile(query, profile) bind(c)
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: profile(*)
    end function
    integer(c_int) function tunefleet_query_set_accept(query, matches) bind(c)
      import
      type(c_ptr), value :: query
      integer(c_int), value :: matches
    end function
    integer(c_int) function tunefleet_query_set_server(query, address) bind(c)
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: address(*)
    end function
    integer(c_int) function tunefleet_query_set_deadline_ms(query, deadline_ms) bind(c)
      import
      type(c_ptr), value :: query
      integer(c_int64_t), value :: deadline_ms
    end function
    integer(c_int) function tunefleet_query_set_cache_dir(query, path) bind(c)
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: path(*)
    end function
    integer(c_int) function tunefleet_query_set_bests_path(query, path) bind(c)
      import
      type(c_ptr), value :: query
      character(kind=c_char), intent(in) :: path(*)
    end function
    type(c_ptr) function tunefleet_get_best_config(query) bind(c)
      import
      type(c_ptr), value :: query
    end function
    subroutine tunefleet_answer_free(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end subroutine
    type(c_ptr) function tunefleet_answer_config(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    integer(c_int) function tunefleet_answer_source(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    integer(c_int) function tunefleet_answer_match(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    type(c_ptr) function tunefleet_answer_note(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    type(c_ptr) function tunefleet_source_name(source) bind(c)
      import
      integer(c_int), value :: source
    end function
    type(c_ptr) function tunefleet_match_name(match) bind(c)
      import
      integer(c_int), value :: match
    end function
    type(c_ptr) function tunefleet_answer_device(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    type(c_ptr) function tunefleet_answer_toolkit(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    type(c_ptr) function tunefleet_answer_workload(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    integer(c_int) function tunefleet_answer_verified(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    real(c_double) function tunefleet_answer_time_ms(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    integer(c_int) function tunefleet_answer_launch_count(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    type(c_ptr) function tunefleet_answer_launch_entry(answer, launch) bind(c)
      import
      type(c_ptr), value :: answer
      integer(c_int), value :: launch
    end function
    integer(c_int) function tunefleet_answer_launch_dimensions(answer, launch) bind(c)
      import
      type(c_ptr), value :: answer
      integer(c_int), value :: launch
    end function
    integer(c_int64_t) function tunefleet_answer_launch_block(answer, launch, dimension) bind(c)
      import
      type(c_ptr), value :: answer
      integer(c_int), value :: launch, dimension
    end function
    integer(c_int64_t) function tunefleet_answer_launch_grid(answer, launch, dimension) bind(c)
      import
      type(c_ptr), value :: answer
      integer(c_int), value :: launch, dimension
    end function
    integer(c_int64_t) function tunefleet_answer_launch_shared_bytes(answer, launch) bind(c)
      import
      type(c_ptr), value :: answer
      integer(c_int), value :: launch
    end function
    integer(c_int) function tunefleet_answer_launch_has_cluster(answer, launch) bind(c)
      import
      type(c_ptr), value :: answer
      integer(c_int), value :: launch
    end function
    integer(c_int64_t) function tunefleet_answer_launch_cluster(answer, launch, dimension) bind(c)
      import
      type(c_ptr), value :: answer
      integer(c_int), value :: launch, dimension
    end function
    integer(c_int) function tunefleet_answer_launch_cooperative(answer, launch) bind(c)
      import
      type(c_ptr), value :: answer
      integer(c_int), value :: launch
    end function
    type(c_ptr) function tunefleet_answer_definitions(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    integer(c_int) function tunefleet_answer_flag_count(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    type(c_ptr) function tunefleet_answer_flag(answer, index) bind(c)
      import
      type(c_ptr), value :: answer
      integer(c_int), value :: index
    end function
    integer(c_int) function tunefleet_answer_option_count(answer) bind(c)
      import
      type(c_ptr), value :: answer
    end function
    type(c_ptr) function tunefleet_answer_option(answer, index) bind(c)
      import
      type(c_ptr), value :: answer
      integer(c_int), value :: index
    end function
    integer(c_size_t) function tunefleet_answer_apply(answer, source, buffer, size) bind(c)
      import
      type(c_ptr), value :: answer
      character(kind=c_char), intent(in) :: source(*)
      character(kind=c_char), intent(out) :: buffer(*)
      integer(c_size_t), value :: size
    end function
    type(c_ptr) function tunefleet_tuner_options_new() bind(c)
      import
    end function
    subroutine tunefleet_tuner_options_free(options) bind(c)
      import
      type(c_ptr), value :: options
    end subroutine
    integer(c_int) function tunefleet_tuner_options_add_bool(options, name, value) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: value
    end function
    integer(c_int) function tunefleet_tuner_options_add_int(options, name, value) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int64_t), value :: value
    end function
    integer(c_int) function tunefleet_tuner_options_add_float(options, name, value) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
    end function
    integer(c_int) function tunefleet_tuner_options_add_string(options, name, value) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: name(*), value(*)
    end function
    integer(c_int) function tunefleet_tuner_options_add_constraint(options, expression) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: expression(*)
    end function
    integer(c_int) function tunefleet_tuner_options_set_strategy(options, strategy) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: strategy(*)
    end function
    type(c_ptr) function tunefleet_tuner_options_strategy_options(options) bind(c)
      import
      type(c_ptr), value :: options
    end function
    integer(c_int) function tunefleet_tuner_options_set_seed(options, seed) bind(c)
      import
      type(c_ptr), value :: options
      integer(c_int64_t), value :: seed
    end function
    integer(c_int) function tunefleet_tuner_options_set_max_runs(options, runs) bind(c)
      import
      type(c_ptr), value :: options
      integer(c_int), value :: runs
    end function
    integer(c_int) function tunefleet_tuner_options_set_steps_per_run(options, steps) bind(c)
      import
      type(c_ptr), value :: options
      integer(c_int), value :: steps
    end function
    integer(c_int) function tunefleet_tuner_options_set_warmup_steps(options, steps) bind(c)
      import
      type(c_ptr), value :: options
      integer(c_int), value :: steps
    end function
    integer(c_int) function tunefleet_tuner_options_set_section(options, name) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function &
        tunefleet_tuner_options_set_preemptive(options, save, restore, context) bind(c)
      import
      type(c_ptr), value :: options, context
      type(c_funptr), value :: save, restore
    end function
    type(c_ptr) function tunefleet_tuner_new(options, query) bind(c)
      import
      type(c_ptr), value :: options, query
    end function
    subroutine tunefleet_tuner_free(tuner) bind(c)
      import
      type(c_ptr), value :: tuner
    end subroutine
    type(c_ptr) function tunefleet_tuner_begin_step(tuner) bind(c)
      import
      type(c_ptr), value :: tuner
    end function
    integer(c_int) function tunefleet_tuner_add_section(tuner, name, time_ms) bind(c)
      import
      type(c_ptr), value :: tuner
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: time_ms
    end function
    integer(c_int) function tunefleet_tuner_end_step(tuner, time_ms) bind(c)
      import
      type(c_ptr), value :: tuner
      real(c_double), value :: time_ms
    end function
    integer(c_int) function tunefleet_tuner_fail_step(tuner) bind(c)
      import
      type(c_ptr), value :: tuner
    end function
    integer(c_int) function tunefleet_tuner_settled(tuner) bind(c)
      import
      type(c_ptr), value :: tuner
    end function
    integer(c_int) function tunefleet_tuner_run_count(tuner) bind(c)
      import
      type(c_ptr), value :: tuner
    end function
    type(c_ptr) function tunefleet_tuner_run_config(tuner, run) bind(c)
      import
      type(c_ptr), value :: tuner
      integer(c_int), value :: run
    end function
    integer(c_int) function tunefleet_tuner_run_steps(tuner, run) bind(c)
      import
      type(c_ptr), value :: tuner
      integer(c_int), value :: run
    end function
    real(c_double) function tunefleet_tuner_run_time_ms(tuner, run) bind(c)
      import
      type(c_ptr), value :: tuner
      integer(c_int), value :: run
    end function
    type(c_ptr) function tunefleet_tuner_run_sections_ms(tuner, run) bind(c)
      import
      type(c_ptr), value :: tuner
      integer(c_int), value :: run
    end function
    integer(c_int) function tunefleet_tuner_winner(tuner) bind(c)
      import
      type(c_ptr), value :: tuner
    end function
    integer(c_size_t) function tunefleet_tuner_summary(tuner, buffer, size) bind(c)
      import
      type(c_ptr), value :: tuner
      character(kind=c_char), intent(out) :: buffer(*)
      integer(c_size_t), value :: size
    end function
    integer(c_int) function tunefleet_tuner_report(tuner) bind(c)
      import
      type(c_ptr), value :: tuner
    end function
  end interface

contains

  ! The text that a function of the library has returned.
  function tunefleet_string(text) result(string)
    type(c_ptr), intent(in) :: text
    character(len=:), allocatable :: string
    character(kind=c_char), pointer :: characters(:)
    integer :: i
    interface
      integer(c_size_t) function strlen(text) bind(c)
        import
        type(c_ptr), value :: text
      end function
    end interface

    string = ""
    if (.not. c_associated(text)) return
    call c_f_pointer(text, characters, [strlen(text)])
    string = repeat(" ", size(characters))
    do i = 1, size(characters)
      string(i:i) = characters(i)
    end do
  end function

end module tunefleet
