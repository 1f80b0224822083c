package tfplan

import (
	"fmt"
	"slices"
	"strings"
)

// linkClusters finds the cluster of each new pool whose cluster_id is unknown. A plan says only that a value is
// unknown, not where it will come from, so each clue narrows the candidates if it can.
func linkClusters(changes []*Change, config configuration) {
	newClusters := newClustersIn(changes)
	for _, pool := range changes {
		if !pool.IsPool() || !pool.Creates() || !slices.Contains(pool.Unknown, "cluster_id") || len(newClusters) == 0 {
			continue
		}
		referred := config.reach(config.arguments[pool.configAddress]["cluster_id"])
		isReferred := func(cluster *Change) bool { return slices.Contains(referred, cluster.configAddress) }
		wasItsCluster := func(cluster *Change) bool {
			return pool.Before != nil && cluster.Before.ID() == pool.Before.ClusterID()
		}
		clues := []func(*Change) bool{
			isReferred,
			wasItsCluster,
			func(cluster *Change) bool { return sameModuleInstances(pool.module, cluster.module) },
			func(cluster *Change) bool { return keyOf(cluster) != "" && keyOf(cluster) == keyOf(pool) },
			func(cluster *Change) bool {
				return keyOf(cluster) != "" && strings.Contains(keyOf(pool), keyOf(cluster))
			},
		}
		candidates := newClusters
		for _, fits := range clues {
			narrowed := slices.DeleteFunc(slices.Clone(candidates), func(cluster *Change) bool { return !fits(cluster) })
			if len(narrowed) > 0 {
				candidates = narrowed
			}
		}
		pool.Cluster = candidates[0]
		pool.ClusterGuessed = len(candidates) > 1 || !isReferred(pool.Cluster) && !wasItsCluster(pool.Cluster)
	}
}

// keyOf is the key of an instance, or else the innermost key of its modules.
func keyOf(c *Change) string {
	if c.index != nil {
		return fmt.Sprint(c.index)
	}
	keys := instanceKey.FindAllString(c.module, -1)
	if len(keys) == 0 {
		return ""
	}
	return strings.Trim(keys[len(keys)-1], `["]`)
}

// markNamesakes sets NameIsInAnotherProject.
func markNamesakes(changes []*Change, prior priorState) {
	projects := map[string][]string{} // by the name of a cluster
	add := func(cluster Values) {
		if name, project := cluster.String("name"), cluster.String("project_id"); project != "" {
			projects[name] = append(projects[name], project)
		}
	}
	for _, r := range prior.byID {
		if r.Type == TypeCluster {
			add(r.AttributeValues)
		}
	}
	newClusters := newClustersIn(changes)
	for _, c := range newClusters {
		add(c.After)
	}
	for _, c := range newClusters {
		own := c.After.String("project_id")
		isAnother := func(project string) bool { return !strings.EqualFold(project, own) }
		clashesWithItself := c.CreateFirst && c.Before.String("name") == c.After.String("name")
		c.NameIsInAnotherProject = own != "" && !clashesWithItself &&
			slices.ContainsFunc(projects[c.After.String("name")], isAnother)
	}
}

func newClustersIn(changes []*Change) []*Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c *Change) bool { return c.IsPool() || !c.Creates() })
}
