// What the conformance programs share. They include this and little else, to stay short.
#pragma once

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// Unlike assert, this is never compiled out.
#define CHECK(condition) check((condition) != 0, #condition, __FILE__, __LINE__)
#define CHECK_FAILS(call, error) CHECK((call) == -1 && errno == (error))

static inline void check(int holds, const char* condition, const char* file, int line) {
  if (!holds) {
    fprintf(stderr, "%s:%d: failed: %s (errno: %m)\n", file, line, condition);
    exit(1);
  }
}

static inline long long now_ns(clockid_t clock) {
  struct timespec time;
  CHECK(clock_gettime(clock, &time) == 0);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline long long ms_since(long long monotonic_ns) {
  return (now_ns(CLOCK_MONOTONIC) - monotonic_ns) / 1000000;
}

static inline void write_text(int fd, const char* text) {
  CHECK(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
}

// Prints what one read gives.
static inline void print_read(const char* label, int fd) {
  char buffer[256];
  ssize_t size = read(fd, buffer, sizeof buffer);
  CHECK(size >= 0);
  printf("%s \"%.*s\"\n", label, (int)size, buffer);
}

static inline int create_file(const char* path, const char* text) {
  int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0644);
  CHECK(fd >= 0);
  write_text(fd, text);
  return fd;
}

static inline void print_file(const char* path) {
  int fd = open(path, O_RDONLY);
  CHECK(fd >= 0);
  print_read(path, fd);
  CHECK(close(fd) == 0);
}

// Binds a new socket to a free loopback port, and gives back its address.
static inline int bind_loopback(int type, struct sockaddr_in* address) {
  int fd = socket(AF_INET, type, 0);
  socklen_t size = sizeof *address;
  *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  CHECK(bind(fd, (struct sockaddr*)address, size) == 0);
  CHECK(getsockname(fd, (struct sockaddr*)address, &size) == 0);
  return fd;
}

static inline void tcp_pair(int ends[2]) {
  struct sockaddr_in address;
  int listener = bind_loopback(SOCK_STREAM, &address);
  CHECK(listen(listener, 1) == 0);
  ends[0] = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(connect(ends[0], (struct sockaddr*)&address, sizeof address) == 0);
  ends[1] = accept(listener, NULL, NULL);
  CHECK(ends[1] >= 0 && close(listener) == 0);
}

static inline void handle(int number, void (*handler)(int), int flags) {
  struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  CHECK(sigaction(number, &action, NULL) == 0);
}

static inline sigset_t block_signal(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
  return set;
}

// Raises SIGALRM at this interval, again and again, so that no test depends on winning a race.
static inline void alarm_every_ms(int ms) {
  struct timeval interval = {.tv_usec = ms * 1000};
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL) == 0);
}

static inline pthread_t start_thread(void* (*body)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, body, argument) == 0);
  return thread;
}

static inline void* join_thread(pthread_t thread) {
  void* result;
  CHECK(pthread_join(thread, &result) == 0);
  return result;
}

static inline int exit_status_of(pid_t child) {
  int status;
  CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}
