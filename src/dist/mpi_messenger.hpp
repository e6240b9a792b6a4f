#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dist/messenger.hpp"
#include "dist/mpi_link.hpp"

namespace shardboost {

// A messenger over MPI, with the box as the tag. It borrows the handle.
class MpiMessenger final : public Messenger {
 public:
  MpiMessenger(MpiLink& link, MPI_Comm handle) : link_(link), handle_(handle) {}

  void send(int rank, Box box, std::string message) override;
  std::optional<std::string> receive(Box box, double seconds) override;

  // Lets go of the messages that are still under way. Call it before the handle is freed.
  void drop_unsent();

 private:
  struct Posted {
    std::string message;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  std::optional<std::string> take_message(Box box);

  MpiLink& link_;
  MPI_Comm handle_;
  std::list<Posted> outbox_;
  std::vector<std::unique_ptr<std::string>> half_received_;  // MPI may still write to them
};

}  // namespace shardboost
