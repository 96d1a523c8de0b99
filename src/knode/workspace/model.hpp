#pragma once

#include <knode/workspace/detail/specification.hpp>

#include <filesystem>
#include <memory>

namespace knode {

/// A HistFactory workspace that has been patched and checked, with one measurement chosen.
/// io::Workspace makes one, and `histfactory` adds it to a graph. Copies share their contents.
class HistFactoryModel {
 public:
  /// Where the model came from.
  struct Origin {
    /// A description for messages, such as "background.json with the patch 'signal_400'".
    std::string description;
    std::vector<std::filesystem::path> files;
    /// Warnings about things that are allowed but may not be meant, each with its place in the
    /// file.
    std::vector<std::string> warnings;
  };

  /// The constructor and `specification` are for knode's own use.
  HistFactoryModel(detail::workspace::Specification specification, Origin origin)
      : specification_(
            std::make_shared<detail::workspace::Specification>(std::move(specification))),
        origin_(std::move(origin)) {}
  const detail::workspace::Specification& specification() const { return *specification_; }

  const std::string& measurement() const { return specification_->measurement; }
  /// Returns the name of the parameter of interest. A workspace without its signal may name a
  /// parameter that it does not have.
  const std::string& poi() const { return specification_->poi; }
  const Origin& origin() const { return origin_; }

 private:
  std::shared_ptr<const detail::workspace::Specification> specification_;
  Origin origin_;
};

}  // namespace knode
