#pragma once

#include <knode/workspace/detail/specification.hpp>

#include <filesystem>
#include <memory>

namespace knode {

/// A HistFactory workspace that has been patched and checked, with one measurement chosen.
/// io::Workspace makes one, and `histfactory` adds it to a graph. Copies share their contents.
class HistFactoryModel {
 public:
  /// Where it came from.
  struct Origin {
    /// Such as "background.json with the patch 'signal_400'".
    std::string description;
    std::vector<std::filesystem::path> files;
    /// What is allowed but may not be meant, with its place.
    std::vector<std::string> warnings;
  };

  /// For knode's own use.
  HistFactoryModel(detail::workspace::Specification specification, Origin origin)
      : specification_(
            std::make_shared<detail::workspace::Specification>(std::move(specification))),
        origin_(std::move(origin)) {}
  const detail::workspace::Specification& specification() const { return *specification_; }

  const std::string& measurement() const { return specification_->measurement; }
  /// A workspace without its signal may name a parameter of interest that it does not have.
  const std::string& poi() const { return specification_->poi; }
  const Origin& origin() const { return origin_; }

 private:
  std::shared_ptr<const detail::workspace::Specification> specification_;
  Origin origin_;
};

}  // namespace knode
