#include <knode/templates/detail/channel_pictures.hpp>

namespace knode::detail::templates {

void attach_channels(Results& results, const workspace::Specification& specification,
                     const Value& data, const ShownYields& prefit, const ShownYields& postfit) {
  using Quantity = Results::FitAttachment::Quantity;
  const auto attach = [&](const char* name, bool by_sample, Quantity quantity, const Value& value,
                          const Value& variance) {
    Results::FitAttachment attachment{"channels", {}, quantity, value, variance};
    for (const workspace::Channel& channel : specification.channels) {
      const Shape bins{std::ssize(channel.data)};
      attachment.parts.push_back(
          {{channel.name, name}, by_sample ? bins.batched(std::ssize(channel.samples)) : bins});
    }
    results.fit_attachments.push_back(std::move(attachment));
  };
  attach("data", false, Quantity::prefit, data, {});
  attach("prefit", true, Quantity::prefit, prefit.cells, {});
  attach("prefit_errors", false, Quantity::prefit_errors, prefit.bins, prefit.variance);
  attach("postfit", true, Quantity::postfit, postfit.cells, {});
  attach("postfit_errors", false, Quantity::postfit_errors, postfit.bins, postfit.variance);
  for (const workspace::Channel& channel : specification.channels) {
    Results::Label label{"channels", {channel.name, "names"}};
    for (const workspace::Sample& sample : channel.samples) label.texts.push_back(sample.name);
    results.labels.push_back(std::move(label));
  }
}

}  // namespace knode::detail::templates
