// The kernel is the specification: the same random calls go to it and to the model.
// HALFDONE_MODEL_SEEDS sets how many sequences run, and HALFDONE_MODEL_FIRST_SEED the first.
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <random>
#include <sstream>

#include "tests/unit/model/addresses.hpp"

namespace halfdone::model {
namespace {

using std::to_string;
using Sort = File::Sort;
using Tally = std::map<std::string, long>;

constexpr linger kAbort{1, 0};
// In a registration's data: it may be reported by the model alone.
constexpr std::uint64_t kMayBeSpurious = 1;

struct Outcome {
  long result = 0;
  std::string details{};

  bool operator==(const Outcome&) const = default;
  [[nodiscard]] std::string kind() const { return result < 0 ? strerrorname_np(-result) : "ok"; }
  [[nodiscard]] std::string text() const {
    return (result < 0 ? kind() : to_string(result)) + " " + details;
  }
};

std::string hex(std::uint32_t mask) {
  std::ostringstream text;
  text << "0x" << std::hex << mask;
  return text.str();
}

class Sequence {
 public:
  Sequence(unsigned seed, Kernel& kernel, const Addresses& addresses, Tally& tally)
      : random_(seed),
        kernel_(kernel),
        addresses_(addresses),
        tally_(tally),
        history_("seed " + to_string(seed)) {
    for (const auto& [family, held] : addresses.of) {
      for (const std::string& address : family != AF_UNIX ? held : std::vector<std::string>()) {
        Addresses::hold(simulated_, address);
      }
    }
    family_ = std::next(addresses.of.begin(), below(addresses.of.size()))->first;
    theme_ = below(4);
  }
  ~Sequence() {
    for (const auto& [descriptor, file] : open_) {
      // Leaves no port in TIME_WAIT.
      setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &kAbort, sizeof kAbort);
      ::close(descriptor);
    }
    kernel_.settle();
  }
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;

  void run() {
    make_poller();
    for (int count = 0; count < 80 && !is_over_; ++count) {
      step();
      poll_all();
    }
  }

 private:
  struct Description {
    Sort sort;
    int family = 0;
    bool carries = sort != Sort::socket && sort != Sort::poller;  // or once did
    bool is_bound = false;
    bool has_held_port = false;
    bool has_connected = false;  // or has tried to
    bool awaits_ack = false;     // of its FIN
    int packets = 0;

    [[nodiscard]] bool is_tcp() const { return family == AF_INET || family == AF_INET6; }
  };
  using Action = std::function<Outcome(Side&)>;
  using Reports = std::map<std::uint64_t, std::uint32_t>;  // events by data

  unsigned below(std::size_t limit) { return random_() % limit; }
  bool one_in(unsigned count) { return below(count) == 0; }
  template <typename Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

  // -1 if none is open.
  int pick(std::optional<Sort> sort = {}) {
    std::vector<int> fitting;
    for (const auto& [descriptor, file] : open_) {
      if (!sort || file->sort == sort) {
        fitting.push_back(descriptor);
      }
    }
    return fitting.empty() ? -1 : fitting[below(fitting.size())];
  }
  int pick_channel() {
    int descriptor = pick();
    for (int tries = 0; tries < 3 && !open_[descriptor]->carries; ++tries) {
      descriptor = pick();
    }
    return descriptor;
  }

  void step() {
    const auto with = [&](int descriptor, void (Sequence::*call)(int)) {
      if (descriptor >= 0) {
        (this->*call)(descriptor);
      }
    };
    const unsigned choice = below(100);
    if (open_.size() < 3 || choice < 7) {
      make();
    } else if (choice < 22) {
      send(pick_channel());
    } else if (choice < 37) {
      receive(pick_channel());
    } else if (choice < 50) {
      with(pick(Sort::poller), &Sequence::watch);
    } else if (choice < 68) {
      with(pick(Sort::poller), &Sequence::collect);
    } else if (choice < 73) {
      close(pick_channel());
    } else if (choice < 75) {
      duplicate(pick());
    } else if (choice < 78) {
      ask_file(pick());
    } else if (const int timer = pick(Sort::timer); timer >= 0 && one_in(2)) {
      set_timer(timer);
    } else {
      with(pick(Sort::socket),
           one_of({&Sequence::bind, &Sequence::listen, &Sequence::connect, &Sequence::connect,
                   &Sequence::accept, &Sequence::accept, &Sequence::shut_down, &Sequence::shut_down,
                   &Sequence::ask_names, &Sequence::ask_error, &Sequence::abort_on_close}));
    }
  }

  void fail(const std::string& modelled) {
    if (!std::exchange(is_over_, true)) {
      ADD_FAILURE() << history_ << "\nbut the model: " << modelled;
    }
  }

  // Returns the kernel's result. What the model lacks ends the sequence.
  long both(const std::string& name, const std::string& arguments, const Action& action) {
    if (is_over_) {
      return kLacking;
    }
    const Outcome real = action(kernel_);
    const Outcome modelled = action(simulated_);
    history_ += "\n" + name + " " + arguments + " -> " + real.text();
    ++tally_[name + " " + real.kind()];
    if (simulated_.has_lacked) {
      ++tally_["lacking"];
      is_over_ = true;
    } else if (modelled != real) {
      fail(modelled.text());
    }
    return real.result;
  }

  template <typename... Args>
  long plain(const std::string& name, const std::string& arguments, long number, Args... args) {
    return both(name, arguments, [&](Side& side) { return Outcome{side(number, args...)}; });
  }

  // Gives the model the number that the kernel chose.
  long opened(Side& side, long descriptor, const Description& file) {
    if (&side == &kernel_ && descriptor >= 0) {
      simulated_.numbers.push_back(descriptor);
      open_[descriptor] = std::make_shared<Description>(file);
    }
    return descriptor;
  }

  template <typename... Args>
  int open(const std::string& name, const Description& file, long number, Args... args) {
    return both(name, "",
                [&](Side& side) { return Outcome{opened(side, side(number, args...), file)}; });
  }

  void open_pair(Sort sort) {
    both(sort == Sort::pipe ? "pipe" : "socketpair", "", [&](Side& side) {
      int ends[2] = {-1, -1};
      const long result = sort == Sort::pipe
                              ? side(SYS_pipe2, ends, O_NONBLOCK)
                              : side(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
      for (const int end : ends) {
        opened(side, end, {sort, sort == Sort::pipe ? 0 : AF_UNIX, true});
      }
      return Outcome{result, to_string(ends[0]) + " " + to_string(ends[1])};
    });
  }

  // Few files of few sorts, so that calls meet.
  void make() {
    if (open_.size() > 8) {
      close(pick());
    } else if (one_in(8)) {
      make_poller();
    } else if (theme_ > 0 && !one_in(10)) {
      make_sockets();
    } else if (const unsigned choice = below(5); choice < 3) {
      open_pair(choice == 0 ? Sort::socket : Sort::pipe);
    } else if (choice == 3) {
      const int semaphore = one_of<int>({0, EFD_SEMAPHORE});
      open(semaphore != 0 ? "semaphore" : "eventfd", {Sort::counter}, SYS_eventfd2, below(3),
           EFD_NONBLOCK | semaphore);
    } else {
      open("timerfd", {Sort::timer}, SYS_timerfd_create, CLOCK_MONOTONIC, O_NONBLOCK);
    }
  }

  // Few enough to stay within the kernel's limit on nesting.
  void make_poller() {
    if (++pollers_ <= 4) {
      open("epoll_create", {Sort::poller}, SYS_epoll_create1, 0);
    }
  }

  int make_socket() {
    const char* name = family_ == AF_UNIX ? "unix" : family_ == AF_INET ? "tcp" : "tcp6";
    const int socket =
        open(name, {Sort::socket, family_}, SYS_socket, family_, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (family_ != AF_UNIX) {
      plain("nodelay", "", SYS_setsockopt, socket, IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof kOn);
    }
    return socket;
  }

  // Random calls alone would seldom make a connection.
  void make_sockets() {
    const int socket = make_socket();
    if (is_over_ || one_in(6)) {
      return;
    }
    if (targets_.empty() || one_in(8)) {
      bind(socket);
      listen(socket);
      return;
    }
    if (const int poller = pick(Sort::poller); poller >= 0 && one_in(3)) {
      control(poller, EPOLL_CTL_ADD, socket);
      collect(poller);
    }
    connect(socket);
    if (!one_in(4)) {
      accept_all();
    }
  }

  tcp_info tcp_state(int descriptor) {
    tcp_info info{};
    socklen_t size = sizeof info;
    kernel_(SYS_getsockopt, descriptor, IPPROTO_TCP, TCP_INFO, &info, &size);
    return info;
  }

  // The ACK of a FIN is delayed, and is an edge with no news that the model does not have. So the
  // test supplies it.
  std::vector<int> newly_acknowledged() {
    std::vector<int> sockets;
    for (const auto& [descriptor, file] : open_) {
      if (file->awaits_ack && tcp_state(descriptor).tcpi_state != TCP_FIN_WAIT1) {
        file->awaits_ack = false;
        sockets.push_back(descriptor);
      }
    }
    return sockets;
  }
  void wake(const std::vector<int>& sockets) {
    for (const int socket : sockets) {
      simulated_.model.at(socket).wake(kAnyChange);
    }
  }

  void bind(int socket) {
    Description& file = *open_[socket];
    // Whether the kernel still counts a port as taken once its connection is over is not modelled.
    if (file.is_tcp() && file.has_connected) {
      return;
    }
    const bool is_held = !file.is_tcp() || !one_in(8);
    const std::string address =
        is_held ? addresses_.of.at(file.family)[one_in(4) ? 1 : 0] : loopback(file.family);
    if (file.is_tcp() && is_held && !one_in(10)) {
      plain("reuseaddr", to_string(socket), SYS_setsockopt, socket, SOL_SOCKET, SO_REUSEADDR, &kOn,
            sizeof kOn);
    }
    if (plain("bind", to_string(socket) + " " + addresses_.show(address), SYS_bind, socket,
              address.data(), address.size()) == 0) {
      file.is_bound = true;
      file.has_held_port = is_held && file.is_tcp();
      if (is_held) {
        targets_.push_back(address);
      }
    }
  }

  void listen(int socket) {
    const Description& file = *open_[socket];
    // An unbound one would listen on every interface. A failed connect gives up a chosen port.
    const bool has_port =
        file.is_bound && (file.has_held_port || file.carries || !file.has_connected);
    if (has_port || !file.is_tcp()) {
      plain("listen", to_string(socket), SYS_listen, socket, 100);
    }
  }

  void connect(int socket) {
    Description& file = *open_[socket];
    const std::string address = targets_.empty() ? "" : targets_[below(targets_.size())];
    // From a held port it could reach itself.
    if (address.empty() || address.front() != file.family ||
        (file.has_held_port && tcp_state(socket).tcpi_state != TCP_LISTEN)) {
      return;
    }
    const bool blocks = one_in(5);
    file.has_connected = true;
    both("connect",
         to_string(socket) + " " + addresses_.show(address) + (blocks ? " blocking" : ""),
         [&](Side& side) {
           const int nonblocking = blocks ? 0 : 1;
           side(SYS_ioctl, socket, FIONBIO, &nonblocking);
           const long result = side(SYS_connect, socket, address.data(), address.size());
           side(SYS_ioctl, socket, FIONBIO, &kOn);
           return Outcome{result};
         });
    // A SYN that meets an earlier connection in TIME_WAIT has to be sent again.
    if (tcp_state(socket).tcpi_state == TCP_SYN_SENT) {
      kernel_.await(socket, POLLOUT);
    }
    kernel_.settle();
    file.carries = !kernel_.address(SYS_getpeername, socket).empty();
  }

  bool try_accept(int listener) {
    const Description file{.sort = Sort::socket,
                           .family = open_[listener]->family,
                           .carries = true,
                           .has_connected = true};
    const long result = both("accept", to_string(listener), [&](Side& side) {
      std::string address(sizeof(sockaddr_storage), '\0');
      socklen_t size = address.size();
      const long accepted = side(SYS_accept4, listener, address.data(), &size, SOCK_NONBLOCK);
      return Outcome{opened(side, accepted, file),
                     accepted < 0 ? "" : addresses_.show(address.substr(0, size))};
    });
    return result >= 0;
  }
  void accept(int listener) { try_accept(listener); }

  void accept_all() {
    for (const auto& [descriptor, file] : std::map(open_)) {
      while (file->is_bound && try_accept(descriptor)) {
      }
    }
  }

  void shut_down(int socket) {
    const int how = one_in(40) ? 3 : one_of<int>({SHUT_RD, SHUT_WR, SHUT_WR, SHUT_RDWR});
    // The model lacks much of what follows it without a connection, which would end the sequence.
    if (!open_[socket]->carries && !one_in(30)) {
      return;
    }
    plain("shutdown" + to_string(how), to_string(socket), SYS_shutdown, socket, how);
    kernel_.settle();
    open_[socket]->awaits_ack |= tcp_state(socket).tcpi_state == TCP_FIN_WAIT1;
  }

  void ask_names(int socket) {
    const Description& file = *open_[socket];
    // What is left of a chosen address once its connection is over is not modelled.
    const bool is_spent =
        file.is_tcp() && file.has_connected && tcp_state(socket).tcpi_state == TCP_CLOSE;
    const bool of_peer = is_spent || one_in(2);
    both(of_peer ? "getpeername" : "getsockname", to_string(socket), [&](Side& side) {
      std::string address(sizeof(sockaddr_storage), '\0');
      socklen_t size = address.size();
      const long result =
          side(of_peer ? SYS_getpeername : SYS_getsockname, socket, address.data(), &size);
      return Outcome{result, result < 0 ? "" : addresses_.show(address.substr(0, size))};
    });
  }

  void ask_error(int socket) {
    both("SO_ERROR", to_string(socket), [&](Side& side) {
      int error = 0;
      socklen_t size = sizeof error;
      const long result = side(SYS_getsockopt, socket, SOL_SOCKET, SO_ERROR, &error, &size);
      return Outcome{-error, to_string(result)};
    });
  }

  void abort_on_close(int socket) {
    plain("linger", to_string(socket), SYS_setsockopt, socket, SOL_SOCKET, SO_LINGER, &kAbort,
          sizeof kAbort);
  }

  void ask_file(int descriptor) {
    if (one_in(4)) {
      plain("F_GETFL", to_string(descriptor), SYS_fcntl, descriptor, F_GETFL);
    } else if (open_[descriptor]->sort != Sort::poller) {  // its error depends on the version
      both("FIONREAD", to_string(descriptor), [&](Side& side) {
        int count = 0;
        const long result = side(SYS_ioctl, descriptor, FIONREAD, &count);
        return Outcome{result, to_string(count)};
      });
    }
  }

  void close(int descriptor) {
    const bool is_tcp = open_[descriptor]->is_tcp();
    history_ += "\nclose " + to_string(descriptor);
    ++tally_["close"];
    ::close(descriptor);
    simulated_.model.close(descriptor);
    open_.erase(descriptor);
    if (is_tcp) {
      kernel_.settle();
    }
  }

  void duplicate(int descriptor) {
    const int copy = dup(descriptor);
    history_ += "\ndup " + to_string(descriptor) + " -> " + to_string(copy);
    ++tally_["dup"];
    simulated_.model.duplicate(descriptor, copy);
    open_[copy] = open_[descriptor];
  }

  // The three calls of one direction: plain, with a message, and the one for any file.
  long transfer(Side& side, long number, int descriptor, std::string& bytes, std::size_t split,
                int flags) {
    iovec parts[] = {{bytes.data(), split}, {bytes.data() + split, bytes.size() - split}};
    msghdr message{};
    message.msg_iov = parts;
    message.msg_iovlen = split < bytes.size() ? 2 : 1;
    return number == SYS_readv || number == SYS_writev
               ? side(number, descriptor, parts, message.msg_iovlen)
           : number == SYS_sendmsg || number == SYS_recvmsg
               ? side(number, descriptor, &message, flags)
               : side(number, descriptor, bytes.data(), bytes.size(), flags, 0, 0);
  }

  void send(int descriptor) {
    Description& file = *open_[descriptor];
    // More might fill the congestion window, and wait for a delayed ACK.
    if (file.packets == 8) {
      return;
    }
    std::string bytes(one_in(12) ? 0 : 1 + below(20), '\0');
    std::ranges::generate(bytes, [&] { return 'a' + below(26); });
    std::size_t split = below(bytes.size() + 1);
    std::string shown = bytes;
    if (file.sort == Sort::counter) {
      auto number = one_of<std::uint64_t>({0, 1, 1, 2, UINT64_MAX - 2, UINT64_MAX - 1, UINT64_MAX});
      bytes = probe::text_of(probe::bytes_of(number)).substr(0, one_in(10) ? 4 : 8);
      split = bytes.size();
      shown = to_string(number);
    }
    const unsigned form = file.sort == Sort::socket || one_in(20) ? below(3) : 0;
    const int flags = one_of<int>({0, MSG_NOSIGNAL});
    const long result = both(
        std::array{"writev", "send", "sendmsg"}[form],
        to_string(descriptor) + " '" + shown + "' flags " + to_string(flags), [&](Side& side) {
          const long sent = transfer(side, std::array{SYS_writev, SYS_sendto, SYS_sendmsg}[form],
                                     descriptor, bytes, split, flags);
          return Outcome{sent, side.take_broken_pipe() ? "SIGPIPE" : ""};
        });
    if (file.is_tcp() && result > 0) {
      ++file.packets;
      kernel_.settle();
    }
  }

  void receive(int descriptor) {
    const Sort sort = open_[descriptor]->sort;
    const bool is_number = sort == Sort::counter || sort == Sort::timer;
    const auto size = one_of<std::size_t>({0, 1, 3, 8, 8, 16, 100, 100, 2000, 2000});
    const std::size_t split = is_number ? size : below(size + 1);
    const unsigned form = sort == Sort::socket || one_in(20) ? below(3) : 0;
    const int flags = form > 0 && one_in(3) ? MSG_PEEK : 0;
    both(flags != 0 ? "peek" : std::array{"readv", "recv", "recvmsg"}[form],
         to_string(descriptor) + " " + to_string(size), [&](Side& side) {
           std::string bytes(size, '\0');
           const long count = transfer(side, std::array{SYS_readv, SYS_recvfrom, SYS_recvmsg}[form],
                                       descriptor, bytes, split, flags);
           bytes.resize(std::max(count, 0L));
           return Outcome{count, is_number ? testing::PrintToString(bytes) : bytes};
         });
  }

  // Disarmed, due at once, or so far off that only whole hours need compare.
  void set_timer(int timer) {
    constexpr long kHour = 3600;
    const auto show = [](const itimerspec& setting) {
      return to_string((setting.it_value.tv_sec + (kHour / 2)) / kHour) + "h every " +
             to_string(setting.it_interval.tv_sec);
    };
    const itimerspec setting{{one_of({0L, kHour}), 0},
                             one_of<timespec>({{0, 0}, {0, 1}, {0, 1}, {2 * kHour, 0}, {0, -1}})};
    const bool sets = !one_in(4);
    const long result =
        both(sets ? "settime" : "gettime",
             to_string(timer) + " " + show(setting) + " ns " + to_string(setting.it_value.tv_nsec),
             [&](Side& side) {
               itimerspec old{};
               const long answer = sets ? side(SYS_timerfd_settime, timer, 0, &setting, &old)
                                        : side(SYS_timerfd_gettime, timer, &old);
               return Outcome{answer, show(old)};
             });
    if (sets && result == 0 && setting.it_value.tv_nsec == 1) {
      ++tally_["timer due"];
      kernel_.await(timer, POLLIN);
    }
  }

  void watch(int poller) {
    control(poller,
            one_of({EPOLL_CTL_ADD, EPOLL_CTL_ADD, EPOLL_CTL_ADD, EPOLL_CTL_MOD, EPOLL_CTL_MOD,
                    EPOLL_CTL_DEL}),
            pick());
  }

  void control(int poller, int operation, int target) {
    const bool nests = open_[target]->sort == Sort::poller;
    auto mode = one_of<std::uint32_t>({0, EPOLLET, EPOLLET, EPOLLONESHOT, EPOLLET | EPOLLONESHOT});
    // A spurious report would use up the one shot.
    mode &= nests ? EPOLLET : ~0U;
    const std::uint32_t events = mode | (one_in(4) ? 0U : EPOLLIN) | (one_in(2) ? 0U : EPOLLOUT) |
                                 (one_in(2) ? 0U : EPOLLRDHUP);
    const std::uint64_t data =
        (++registrations_ * 1000) + (target * 10) + (nests || mode == EPOLLET ? kMayBeSpurious : 0);
    const epoll_event wanted{events, {.u64 = data}};
    const long result = plain(
        std::array{"", "ADD", "DEL", "MOD"}[operation],
        to_string(poller) + " " + to_string(target) + " " + hex(events) + " as " + to_string(data),
        SYS_epoll_ctl, poller, operation, target, &wanted);
    if (result == 0) {
      has_edges_ = has_edges_ || mode == EPOLLET;
      kinds_[data] = nests ? "nested" : mode == 0 ? "level" : mode == EPOLLET ? "edge" : "one-shot";
    }
  }

  // No order is promised, so a small `most` is repeated until all have had their turn.
  Reports reports(Side& side, int poller, int most) {
    Reports all;
    for (bool is_new = true; is_new;) {
      std::vector<epoll_event> answers(most);
      const long count = side(SYS_epoll_wait, poller, answers.data(), most, 0);
      EXPECT_GE(count, 0) << history_;
      const std::size_t before = all.size();
      for (const epoll_event& answer : std::span(answers).first(std::max(count, 0L))) {
        all[std::uint64_t{answer.data.u64}] = answer.events;
      }
      is_new = count == most && all.size() > before;
    }
    return all;
  }

  static std::string show(const Reports& reports) {
    std::string text;
    for (const auto& [key, events] : reports) {
      text += " " + to_string(key) + "=" + hex(events);
    }
    return text;
  }

  void collect(int poller) {
    if (is_over_) {
      return;
    }
    if (one_in(50)) {
      epoll_event answer{};
      plain("epoll_wait", to_string(poller) + " 0", SYS_epoll_wait, poller, &answer, 0, 0);
      return;
    }
    const int most = one_of({1, 2, 64, 64});
    const Reports real = reports(kernel_, poller, most);
    const std::vector<int> acknowledged = newly_acknowledged();
    wake(acknowledged);
    Reports modelled = reports(simulated_, poller, most);
    wake(acknowledged);  // it may have come just after the kernel was asked
    history_ += "\nepoll_wait " + to_string(poller) + " " + to_string(most) + " ->" + show(real);
    for (const auto& [data, events] : real) {
      ++tally_[kinds_[data] + " report"];
    }
    tally_["more than maxevents"] += std::ssize(real) > most ? 1 : 0;
    tally_["spurious"] += std::erase_if(modelled, [&](const auto& report) {
      return has_edges_ && (report.first & kMayBeSpurious) != 0 && !real.contains(report.first);
    });
    if (modelled != real) {
      fail(show(modelled));
    }
  }

  // After each step, so that a difference shows where it arises.
  void poll_all() {
    const short events = one_in(4) ? one_of<short>({0, POLLIN, POLLOUT}) : 0x23ff;
    const auto ask = [&](Side& side) {
      std::vector<pollfd> entries;
      entries.reserve(open_.size());
      for (const auto& [descriptor, file] : open_) {
        entries.push_back({descriptor, events, 0});
      }
      const long count = side(SYS_poll, entries.data(), entries.size(), 0);
      Reports ready;
      for (const pollfd& entry : entries) {
        if (entry.revents != 0) {
          ready[entry.fd] = entry.revents;
        }
      }
      EXPECT_EQ(count, std::ssize(ready)) << history_;
      return ready;
    };
    const Reports real = ask(kernel_);
    wake(newly_acknowledged());
    Reports modelled = ask(simulated_);
    tally_["poll"] += std::ssize(real);
    std::erase_if(modelled, [&](const auto& report) {
      return has_edges_ && open_[report.first]->sort == Sort::poller &&
             !real.contains(report.first);
    });
    if (modelled != real) {
      history_ += "\npoll " + hex(events) + " ->" + show(real);
      fail(show(modelled));
    }
  }

  std::mt19937 random_;
  Kernel& kernel_;
  const Addresses& addresses_;
  Tally& tally_;
  std::string history_;
  Simulated simulated_;
  int family_ = 0;
  unsigned theme_ = 0;  // 0 has no named sockets
  bool is_over_ = false;
  bool has_edges_ = false;
  int pollers_ = 0;
  std::uint64_t registrations_ = 0;
  std::map<int, std::shared_ptr<Description>> open_;
  std::map<std::uint64_t, std::string> kinds_;  // of registrations, by data
  std::vector<std::string> targets_;            // addresses that have been bound
};

unsigned setting(const char* name, unsigned usual) {
  const char* wanted = std::getenv(name);
  return wanted != nullptr ? std::stoul(wanted) : usual;
}

TEST(ModelDifferential, AgreesWithTheKernel) {
  constexpr unsigned kUsualCount = 1000;
  const unsigned first = setting("HALFDONE_MODEL_FIRST_SEED", 0);
  const unsigned count = setting("HALFDONE_MODEL_SEEDS", kUsualCount);
  Kernel kernel;
  const Addresses addresses(kernel);
  Tally tally;
  for (unsigned seed = first; seed < first + count && !HasFailure(); ++seed) {
    Sequence(seed, kernel, addresses, tally).run();
  }
  if (HasFailure() || count < kUsualCount) {
    return;
  }
  for (const auto& [kind, times] : tally) {
    RecordProperty(kind, to_string(times));
  }
  EXPECT_LT(tally["lacking"], count / 15);
  EXPECT_LT(tally["spurious"], tally["edge report"] / 20);
  EXPECT_TRUE(tally["tcp6 ok"] > 0 || !addresses.of.contains(AF_INET6));
  for (const char* kind : {"tcp ok",
                           "unix ok",
                           "socketpair ok",
                           "pipe ok",
                           "eventfd ok",
                           "semaphore ok",
                           "timerfd ok",
                           "bind ok",
                           "bind EADDRINUSE",
                           "bind EINVAL",
                           "listen ok",
                           "listen EINVAL",
                           "connect ok",
                           "connect EINPROGRESS",
                           "connect ECONNREFUSED",
                           "connect EISCONN",
                           "accept ok",
                           "accept EAGAIN",
                           "accept EINVAL",
                           "getsockname ok",
                           "getpeername ok",
                           "getpeername ENOTCONN",
                           "SO_ERROR ok",
                           "SO_ERROR ECONNREFUSED",
                           "SO_ERROR ECONNRESET",
                           "SO_ERROR EPIPE",
                           "send ok",
                           "send EPIPE",
                           "send ECONNRESET",
                           "sendmsg ok",
                           "writev ok",
                           "writev EAGAIN",
                           "recv ok",
                           "recv EAGAIN",
                           "recv ECONNRESET",
                           "recvmsg ok",
                           "readv ok",
                           "peek ok",
                           "shutdown0 ok",
                           "shutdown1 ok",
                           "shutdown2 ok",
                           "shutdown1 ENOTCONN",
                           "linger ok",
                           "close",
                           "dup",
                           "FIONREAD ok",
                           "settime ok",
                           "gettime ok",
                           "timer due",
                           "poll",
                           "ADD ok",
                           "ADD EEXIST",
                           "ADD ELOOP",
                           "MOD ok",
                           "MOD ENOENT",
                           "DEL ok",
                           "level report",
                           "edge report",
                           "one-shot report",
                           "nested report",
                           "more than maxevents"}) {
    EXPECT_GT(tally[kind], 0) << kind;
  }
}

}  // namespace
}  // namespace halfdone::model
