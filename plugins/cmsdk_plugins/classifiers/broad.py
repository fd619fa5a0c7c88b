"""What FBLS and BLS share: a random hidden layer, and a ridge solve that is updated in place."""

import copy
import functools
import math
import numbers
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state

import cmsdk
from cmsdk_plugins.classifiers.contrast import contrast_table, largest
from cmsdk_plugins.classifiers.online import OnlineClassifier, Spread

# The most rows of each class that are kept, to lay out the hidden layer on.
_SAMPLE_SIZE = 256
# The largest input to an enhancement node's tanh on those rows.
_ENHANCEMENT_REACH = 0.8
# Rows are mapped to nodes this many at a time, so that memory does not grow with them.
_BLOCK_ROWS = 1024
# Scaled features stop this many ranges away, so that one glitch cannot swamp the sums.
_FARTHEST = 10.0
# From outputs that aim at 0 and 1 to the exponents of the probabilities.
_SHARPNESS = 5.0
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

# The constant input that gives a node its bias.
BIAS_INPUT = 0.1


class BroadClassifier(OnlineClassifier):
    """Feature nodes, enhancement nodes on top of them, and one ridge regression on both.

    `partial_fit` adds rows to the regression's sums, which is exact and needs no earlier row.
    A layer that was laid out without a class cannot describe it, though. So it is laid out anew
    when a class appears, and each time that a class doubles until its sample is full. The kept
    sample then stands in for the earlier rows.

    Attributes:
        output_weights_: Nodes x classes; the last row is the intercept.
    """

    enhancement_nodes: int
    ridge: float
    random_state: int | None

    def explain(
        self, scaled: cmsdk.Features, measured: cmsdk.Features
    ) -> list[Callable[[], cmsdk.Table]]:
        """The features that speak for the answer, if there is another to choose."""
        rows = self._query_rows(np.asarray(scaled))
        if np.count_nonzero(self.class_sizes_) < 2:
            return []
        # Learning replaces the arrays and never changes them, so the copy stays as it is now.
        return [functools.partial(copy.copy(self)._contrast, rows, scaled, measured)]

    def _contrast(
        self, rows: np.ndarray, scaled: cmsdk.Features, measured: cmsdk.Features
    ) -> cmsdk.Table:
        """How much of its lead the answer loses when one feature takes the runner-up's value."""
        pair = largest(np.where(self.class_sizes_ > 0, self._scores(rows).mean(axis=0), -1), 2)
        members = self.sample_targets_[:, pair]
        typical = members.T @ self.sample_rows_ / members.sum(axis=0)[:, None]
        here = rows.mean(axis=0)
        outputs = self._outputs(np.vstack([here, here + np.diag(typical[1] - here)]))
        leads = outputs[:, pair[0]] - outputs[:, pair[1]]
        return contrast_table(self.classes_[pair], typical, leads[0] - leads[1:], scaled, measured)

    def _lay_out(self, scaled: np.ndarray, random: np.random.Generator) -> None:
        """Draw the feature nodes and `enhancement_weights_` for these scaled rows."""
        raise NotImplementedError

    def _feature_nodes(self, scaled: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _check_settings(self) -> None:
        self._require_counts("enhancement_nodes", least=0)
        if isinstance(self.random_state, numbers.Number | str):
            self._require_counts("random_state", least=0)
        if not (isinstance(self.ridge, numbers.Real) and 0 <= float(self.ridge) < math.inf):
            raise cmsdk.SettingError(
                f"{type(self).__name__}'s ridge is {self.ridge!r}. Give a number of 0 or more."
            )

    def _reset(self) -> None:
        self.class_sizes_ = self.layout_sizes_ = self.sample_keys_ = np.zeros(0)
        self.sample_rows_ = np.zeros((0, self.n_features_in_))
        self.sample_targets_ = self.node_targets_ = np.zeros((0, 0))

    def _add_classes(self, spread: Spread) -> None:
        for name in ("class_sizes_", "layout_sizes_", "sample_targets_", "node_targets_"):
            setattr(self, name, spread(getattr(self, name)))

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        earlier_rows, earlier_targets = self.sample_rows_, self.sample_targets_
        rows_each = earlier_targets @ (self.class_sizes_ / earlier_targets.sum(axis=0).clip(1))
        targets = np.eye(len(self.classes_))[labels]
        self._sample(rows, targets)
        self.class_sizes_ = self.class_sizes_ + np.bincount(labels, minlength=len(self.classes_))
        doubled = self.class_sizes_ >= np.maximum(2 * self.layout_sizes_, 1)
        if (doubled & (self.layout_sizes_ < _SAMPLE_SIZE)).any():
            self._start_layer()
            self._add_to_sums(earlier_rows, earlier_targets, rows_each)
        self._add_to_sums(rows, targets, np.ones(len(rows)))
        # The second term keeps the system solvable when rounding has swallowed the first.
        system = self.node_products_.copy()
        system.flat[:: len(system) + 1] += self.ridge + 1e-14 * system.trace()
        self.output_weights_ = np.linalg.solve(system, self.node_targets_)

    def _sample(self, rows: np.ndarray, targets: np.ndarray) -> None:
        """Keep each class's rows with the lowest keys, which are spread evenly over the stream."""
        positions = self.class_sizes_.sum() + np.arange(len(rows))
        keys = np.concatenate([self.sample_keys_, positions * _GOLDEN_RATIO % 1])
        targets = np.concatenate([self.sample_targets_, targets])
        kept = np.ones(len(keys), bool)
        for label in np.flatnonzero(targets.sum(axis=0) > _SAMPLE_SIZE):
            members = np.flatnonzero(targets[:, label])
            kept[members[np.argpartition(keys[members], _SAMPLE_SIZE)[_SAMPLE_SIZE:]]] = False
        old = len(self.sample_rows_)
        self.sample_rows_ = np.concatenate([self.sample_rows_[kept[:old]], rows[kept[old:]]])
        self.sample_keys_, self.sample_targets_ = keys[kept], targets[kept]

    def _start_layer(self) -> None:
        self.layout_sizes_ = self.class_sizes_
        self.input_offsets_, self.input_gains_ = unit_range(self.sample_rows_)
        scaled = self._scaled(self.sample_rows_)
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        self._lay_out(scaled, np.random.default_rng(seed))
        reach = np.abs(self._enhancement_inputs(self._feature_nodes(scaled))).max(initial=0)
        self.enhancement_weights_: np.ndarray = self.enhancement_weights_ * (
            _ENHANCEMENT_REACH / (reach or 1)
        )
        # One row of enhancement weights for each feature node, and one for the constant.
        nodes = sum(self.enhancement_weights_.shape)
        self.node_products_ = np.zeros((nodes, nodes))
        self.node_targets_ = np.zeros((nodes, len(self.classes_)))

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        return ((rows - self.input_offsets_) * self.input_gains_).clip(-_FARTHEST, 1 + _FARTHEST)

    def _enhancement_inputs(self, features: np.ndarray) -> np.ndarray:
        inputs = features @ self.enhancement_weights_[:-1]
        inputs += BIAS_INPUT * self.enhancement_weights_[-1]
        return inputs

    def _node_blocks(self, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            features = self._feature_nodes(self._scaled(rows[block]))
            inputs = self._enhancement_inputs(features)
            yield (
                block,
                np.hstack([features, np.tanh(inputs, out=inputs), np.ones((len(inputs), 1))]),
            )

    def _add_to_sums(self, rows: np.ndarray, targets: np.ndarray, rows_each: np.ndarray) -> None:
        for block, nodes in self._node_blocks(rows):
            root = np.sqrt(rows_each[block, None])
            nodes *= root
            self.node_products_ = self.node_products_ + nodes.T @ nodes
            self.node_targets_ = self.node_targets_ + nodes.T @ (targets[block] * root)

    def _outputs(self, rows: np.ndarray) -> np.ndarray:
        blocks = [nodes @ self.output_weights_ for _, nodes in self._node_blocks(rows)]
        return np.where(self.class_sizes_ > 0, np.concatenate(blocks), -np.inf)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        return softmax(_SHARPNESS * self._outputs(rows), axis=1)


def unit_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and gains that map each column to [0, 1]; a constant column maps to 0."""
    low, high = values.min(axis=0), values.max(axis=0)
    varying = high - low > 1e-13 * np.abs(high) + 1e-150
    return low, 1 / np.where(varying, high - low, np.inf)
