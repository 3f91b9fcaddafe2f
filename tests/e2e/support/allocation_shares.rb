# frozen_string_literal: true

# Compares a process's `allocations` with what tests/workloads/exact_allocations.rb has counted.
module AllocationShares
  module_function

  # By path, line and class: the exact share and the estimate, in percent. Ruby's own count has no
  # sites for its internal objects.
  def of(exact, allocations)
    shares = Hash.new { |all, site| all[site] = [0, 0] }
    exact["sites"].each { |*site, count| shares[site][0] += 100.0 * count / exact["total"] }
    allocations["sites"].reject { _1["class"] == "(internal object)" }.each do |site|
      shares[site.values_at("path", "line", "class")][1] +=
        100.0 * site["count"] / allocations["total"]
    end
    shares
  end

  # The site whose estimate is furthest off, and by how many points.
  def worst(exact, allocations)
    of(exact, allocations).transform_values { |truth, estimate| (estimate - truth).abs }
                          .max_by(&:last)
  end
end
