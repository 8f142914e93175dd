/* lookup KERNEL N: prints the tile, source and match that libtunefleet gives for the size N. */
#include <stdio.h>
#include <stdlib.h>
#include <tunefleet/c.h>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  tunefleet_query* query = tunefleet_query_new(argv[1]);
  tunefleet_values_set_int(tunefleet_query_workload(query), "n", atoll(argv[2]));
  tunefleet_values_set_int(tunefleet_query_default_config(query), "tile", 1);
  tunefleet_query_set_deadline_ms(query, 60000);
  tunefleet_answer* answer = tunefleet_get_best_config(query);
  printf("%d %s %s\n", (int)tunefleet_values_get_int(tunefleet_answer_config(answer), "tile", 0),
         tunefleet_source_name(tunefleet_answer_source(answer)),
         tunefleet_match_name(tunefleet_answer_match(answer)));
  tunefleet_answer_free(answer);
  tunefleet_query_free(query);
  return 0;
}
