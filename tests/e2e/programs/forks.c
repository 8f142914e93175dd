/* forks KERNEL COUNT: forks COUNT children, while threads look the kernel up from their first call
 * on. Each child looks it up too. Prints how many in a row got a best. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <tunefleet/c.h>
#include <unistd.h>

static const char* kernel;

static int is_answered(void) {
  tunefleet_query* query = tunefleet_query_new(kernel);
  tunefleet_query_set_deadline_ms(query, 60000);
  tunefleet_answer* answer = tunefleet_get_best_config(query);
  const int source = tunefleet_answer_source(answer);
  tunefleet_answer_free(answer);
  tunefleet_query_free(query);
  return source != TUNEFLEET_SOURCE_DEFAULT;
}

static void* keep_asking(void* unused) {
  for (;;) is_answered();
  return unused;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  kernel = argv[1];
  for (int i = 0; i < 2; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, keep_asking, NULL);
  }
  int answered = 0;
  for (int status = 0; answered < atoi(argv[2]); ++answered) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(!is_answered());
    }
    if (waitpid(child, &status, 0) != child || status != 0) break;
  }
  printf("%d\n", answered);
  fflush(stdout);
  _exit(0);
}
