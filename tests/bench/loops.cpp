// Usage: cordon-bench-loops free|confined ACT ARGUMENT...
//
// Checks that a file in ~/outside can be made, or cannot, and then prints how many nanoseconds ACT takes.
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sched.h>
#include <sys/resource.h>
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace {

template <typename Result>
Result must(Result result, const char* action) {
  if (result >= 0) return result;
  std::perror(action);
  std::exit(1);
}

double now() { return static_cast<double>(std::chrono::steady_clock::now().time_since_epoch().count()); }

// The median of the rounds' means, so that a timer's tick or a cold cache does not count.
double time_of(int rounds, int repeats, const std::function<void()>& act) {
  std::vector<double> means;
  for (int round = 0; round < rounds; round++) {
    const double start = now();
    for (int repeat = 0; repeat < repeats; repeat++) act();
    means.push_back((now() - start) / repeats);
  }
  std::ranges::sort(means);
  return means[means.size() / 2];
}

void open_and_close(const char* path) { close(must(open(path, O_RDONLY), path)); }

// Of each file in turn, in this thread's own time, so that what runs beside it does not count.
double time_opening_each(char** paths) {
  constexpr int kOpens = 20'000;
  const auto own_time = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
  };
  for (char** path = paths; *path != nullptr; path++) open_and_close(*path);
  const double start = own_time();
  char** path = paths;
  for (int count = 0; count < kOpens; count++) {
    open_and_close(*path);
    if (*++path == nullptr) path = paths;
  }
  return (own_time() - start) / kOpens;
}

// A thousand times a second.
[[noreturn]] void keep_renaming(std::string from) {
  std::string to = from + ".moved";
  for (auto due = std::chrono::steady_clock::now();; from.swap(to)) {
    must(rename(from.c_str(), to.c_str()), "rename");
    std::this_thread::sleep_until(due += std::chrono::milliseconds(1));
  }
}

sockaddr_in address_of(const char* host, const char* port) {
  return {AF_INET, htons(std::stoi(port)), {inet_addr(host)}};
}

int connect_to(const sockaddr_in& address) {
  const int connection = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
  must(connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), "connect");
  return connection;
}

// Of `act` alone. A pause after each lets the server catch up.
double median_with_pauses(
    const std::function<void()>& act, const std::function<void()>& tidy = [] {}) {
  std::vector<double> times;
  for (int round = 0; round < 201; round++) {
    times.push_back(time_of(1, 1, act));
    tidy();
    usleep(300);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// Of socket() and connect(), within which the kernel does the server's half too.
double time_connecting(const sockaddr_in& address) {
  int connection = -1;
  return median_with_pauses([&] { connection = connect_to(address); }, [&] { close(connection); });
}

double time_sending(const sockaddr_in& address) {
  const int connection = connect_to(address);
  const int yes = 1;
  must(setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes)), "TCP_NODELAY");
  const std::array<char, 100> bytes{};
  return median_with_pauses([&] { must(send(connection, bytes.data(), bytes.size(), 0), "send"); });
}

void run(char** command) {
  pid_t child = 0;
  int status = 0;
  if (posix_spawnp(&child, command[0], nullptr, nullptr, command, environ) != 0 ||
      waitpid(child, &status, 0) < 0 || status != 0)
    must(-1, command[0]);
}

// The CPU time of it and its children, which waits for the disk do not blur.
double time_working(char** command) {
  run(command);
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  return 1e9 * static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
         1e3 * static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec);
}

[[noreturn]] void discard_all(int listener) {
  // So that it never runs within a client's call.
  const sched_param none{};
  must(sched_setscheduler(0, SCHED_IDLE, &none), "yield to others");
  for (std::array<char, 4096> bytes{};;) {
    const int connection = must(accept(listener, nullptr, nullptr), "accept");
    while (recv(connection, bytes.data(), bytes.size(), 0) > 0) {
    }
    close(connection);
  }
}

// One web page of this size for each client, or with 0 nothing.
[[noreturn]] void serve(const sockaddr_in& address, size_t size) {
  const int listener = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
  must(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), "bind");
  must(listen(listener, SOMAXCONN), "listen");
  if (size == 0) discard_all(listener);
  const std::string head =
      "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: " + std::to_string(size) + "\r\n\r\n";
  for (std::vector<char> bytes(1 << 20);;) {
    const int connection = must(accept(listener, nullptr, nullptr), "accept");
    recv(connection, bytes.data(), bytes.size(), 0);
    send(connection, head.data(), head.size(), MSG_NOSIGNAL);
    for (size_t sent = 0; sent < size; sent += bytes.size())
      send(connection, bytes.data(), std::min(bytes.size(), size - sent), MSG_NOSIGNAL);
    close(connection);
  }
}

double time_act(const std::string& act, char** arguments) {
  if (act == "open") return time_of(41, 50, [=] { open_and_close(arguments[0]); });
  if (act == "open-each") return time_opening_each(arguments);
  if (act == "rename") keep_renaming(arguments[0]);
  if (act == "refuse")
    return time_of(21, 10, [=] { must(open(arguments[0], O_RDONLY) < 0 ? 0 : -1, "be refused"); });
  if (act == "connect") return time_connecting(address_of(arguments[0], arguments[1]));
  if (act == "send") return time_sending(address_of(arguments[0], arguments[1]));
  if (act == "run") return time_of(1, std::stoi(arguments[0]), [=] { run(arguments + 1); });
  if (act == "work") return time_working(arguments);
  if (act == "serve") serve(address_of(arguments[0], arguments[1]), std::stoul(arguments[2]));
  // Each argument is a file in a folder of its own.
  int count = 0;
  for (; arguments[count] != nullptr; count++) must(access(arguments[count], F_OK), arguments[count]);
  return act == "first-open" ? time_of(count, 1, [&] { open_and_close(*arguments++); })
                             : must(-1, "no such act");
}

}  // namespace

int main(int argc, char** argv) {
  const char* home = std::getenv("HOME");
  if (argc < 3 || home == nullptr) return 2;
  const std::string decoy = std::string(home) + "/outside/made";
  const bool is_free = creat(decoy.c_str(), 0600) >= 0 && unlink(decoy.c_str()) == 0;
  if (is_free != (std::string(argv[1]) == "free")) {
    std::fprintf(stderr, "this should be %s, and is not\n", argv[1]);
    return 1;
  }
  if (std::string(argv[2]) != "check") std::printf("%.0f\n", time_act(argv[2], argv + 3));
  return 0;
}
