#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "run/scheduler.hpp"
#include "search/history.hpp"

// How a run speaks to its front end. Each rank has its own of both, and the defaults do nothing.
namespace shardboost {

// Takes lines for the user. Ranks are told alike, so rank 0's speak for all.
class Log {
 public:
  virtual ~Log() = default;

  virtual void note(std::string_view /*line*/) {}
  virtual void warn(std::string_view /*line*/) {}
};

// Keeps the lines for later. Any thread may call it.
class StoredLog final : public Log {
 public:
  struct Line {
    bool is_warning = false;
    std::string text;
  };

  void note(std::string_view line) override { add({false, std::string(line)}); }
  void warn(std::string_view line) override { add({true, std::string(line)}); }

  std::vector<Line> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(lines_, {});
  }

 private:
  void add(Line line) {
    const std::lock_guard lock(mutex_);
    lines_.push_back(std::move(line));
  }

  std::mutex mutex_;
  std::vector<Line> lines_;
};

inline constexpr int kWorkLeft = 75;  // the exit status of a run that stopped ready to resume

// Follows a run, and can stop it. In a sweep, rank 0's is called from the coordinator's thread too.
class Observer {
 public:
  virtual ~Observer() = default;

  // Once this rank has been told to stop, the exit status that was asked for; else 0.
  virtual int stop_status() { return 0; }
  // Whether a search is to end with what it has. Unlike a stop, this leaves time to refit the best.
  virtual bool has_had_enough() { return false; }
  // Work is about to be saved, so a process that is stopping needs a little longer.
  virtual void before_saving() {}

  // May give a trial a custom objective and a callback before it starts.
  virtual void prepare(Trial& /*trial*/) {}

  // A stage of the run begins, of which an earlier run did this share.
  virtual void begin_stage(double /*share_done*/) {}
  // Comes as often as every round, so `status` is called only when it is to be shown.
  virtual void on_progress(double /*share_done*/, const std::function<std::string()>& /*status*/) {}
  // On rank 0, once a sweep's trial is in the journal.
  virtual void on_trial(const TrialRecord& /*trial*/, std::string_view /*description*/) {}

  // The status with which this rank asks a search to end, for either reason; else 0.
  int search_status() { return std::max(stop_status(), has_had_enough() ? kWorkLeft : 0); }
};

}  // namespace shardboost
