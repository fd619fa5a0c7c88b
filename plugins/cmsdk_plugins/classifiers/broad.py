"""What FBLS and BLS share: a random hidden layer, and a ridge solve that is updated in place."""

import copy
import functools
import math
from collections.abc import Callable

import numpy as np

import cmsdk
from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.contrast import contrast_table, largest
from cmsdk_plugins.classifiers.input_scale import learn_scale, scale
from cmsdk_plugins.classifiers.least_squares import factor_of, rotate_in, solution
from cmsdk_plugins.classifiers.online import OnlineClassifier, Spread
from cmsdk_plugins.classifiers.rule_base import one_hot
from cmsdk_plugins.classifiers.wild_values import without_far_values

# The most rows of each class that are kept, to lay out the hidden layer on.
_SAMPLE_SIZE = 256
# The largest input to an enhancement node's tanh on those rows.
_ENHANCEMENT_REACH = 0.8
# Rows are mapped to nodes this many at a time, so that memory does not grow with them.
_BLOCK_ROWS = 1024
# Up to this many rows, updating the regression's factor is quicker than making it anew.
_FEW_ROWS = 8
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
        output_weights_: Nodes x classes: the feature nodes, the intercept, the enhancement nodes.
    """

    enhancement_weights_: np.ndarray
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
        # Learning replaces the arrays that predicting reads, so the copy stays as it is now.
        return [functools.partial(copy.copy(self)._contrast, rows, scaled, measured)]

    def _contrast(
        self, rows: np.ndarray, scaled: cmsdk.Features, measured: cmsdk.Features
    ) -> cmsdk.Table:
        """How much of its lead the answer loses when one feature takes the runner-up's value."""
        pair = largest(np.where(self.class_sizes_ > 0, self._scores(rows).mean(axis=0), -1), 2)
        typical = np.array([self.sample_rows_[self.sample_labels_ == k].mean(axis=0) for k in pair])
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
        self._require_counts("enhancement_nodes", least=0, most=20_000)
        if not (self.random_state is None or isinstance(self.random_state, np.random.RandomState)):
            self._require_counts("random_state", least=0, most=2**64)
        if not (
            isinstance(self.ridge, float | int | np.number) and 0 <= float(self.ridge) < math.inf
        ):
            raise cmsdk.SettingError(
                f"{type(self).__name__}'s ridge is {self.ridge!r}. Give a number of 0 or more."
            )

    def _reset(self) -> None:
        self.class_sizes_ = self.layout_due_ = self.sample_keys_ = np.zeros(0)
        self.sample_rows_ = np.zeros((0, self.n_features_in_))
        self.sample_labels_ = np.zeros(0, np.int64)
        self.node_targets_ = np.zeros((0, 0))

    def _add_classes(self, spread: Spread) -> None:
        new_places = np.flatnonzero(spread(np.ones(len(self.class_sizes_))))
        self.sample_labels_ = new_places[self.sample_labels_]
        self.class_sizes_, self.node_targets_ = map(spread, (self.class_sizes_, self.node_targets_))
        self.layout_due_ = spread(self.layout_due_).clip(1)

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        earlier_rows, earlier_labels = self.sample_rows_, self.sample_labels_
        earlier_sizes = self.class_sizes_
        self.class_sizes_ = earlier_sizes + np.bincount(labels, minlength=len(self.classes_))
        self._sample(rows, labels)
        if np.count_nonzero(self.class_sizes_ >= self.layout_due_):
            self._start_layer()
            rows_each = earlier_sizes[earlier_labels] / np.bincount(earlier_labels)[earlier_labels]
            products = self.ridge * np.eye(len(self.node_targets_))
            products += self._products(earlier_rows, earlier_labels, rows_each)
            self.factor_ = factor_of(products + self._products(rows, labels, np.ones(len(rows))))
        elif len(rows) > _FEW_ROWS:
            products = self._products(rows, labels, np.ones(len(rows)))
            self.factor_ = factor_of(products + self.factor_.T @ self.factor_)
        else:
            nodes = self._nodes(rows)
            for label, row in zip(labels.tolist(), nodes, strict=True):
                self.node_targets_[:, label] += row
            rotate_in(self.factor_, nodes)
        self.output_weights_ = solution(self.factor_, self.node_targets_)

    def _sample(self, rows: np.ndarray, labels: np.ndarray) -> None:
        """Keep each class's rows with the lowest keys, which are spread evenly over the stream."""
        sizes, old = self.class_sizes_.tolist(), len(self.sample_rows_)
        keys = np.arange(sum(sizes) - len(rows), sum(sizes)) * _GOLDEN_RATIO % 1
        keys = np.concatenate([self.sample_keys_, keys])
        labels, earlier = np.concatenate([self.sample_labels_, labels]), self.sample_rows_
        if max(sizes) > _SAMPLE_SIZE:
            kept = np.ones(len(keys), bool)
            for label in np.flatnonzero(np.bincount(labels) > _SAMPLE_SIZE):
                members = np.flatnonzero(labels == label)
                kept[members[np.argpartition(keys[members], _SAMPLE_SIZE)[_SAMPLE_SIZE:]]] = False
            earlier, rows = earlier.compress(kept[:old], axis=0), rows[kept[old:]]
            keys, labels = keys[kept], labels[kept]
        self.sample_rows_ = np.concatenate([earlier, rows])
        self.sample_keys_, self.sample_labels_ = keys, labels

    def _start_layer(self) -> None:
        sizes = self.class_sizes_
        self.layout_due_ = np.where(sizes < _SAMPLE_SIZE, np.maximum(2 * sizes, 1), np.inf)
        sample = without_far_values(self.sample_rows_, self.sample_labels_)
        self.input_offsets_, self.input_gains_, self.input_ramps_ = learn_scale(
            sample, self.sample_labels_
        )
        scaled = self._scaled(sample)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = (seed or np.random).randint(2**31 - 1)
        self._lay_out(scaled, np.random.default_rng(seed))
        weights = self.enhancement_weights_
        weights[-1] *= BIAS_INPUT
        reach = np.abs(self._feature_nodes(scaled) @ weights[:-1] + weights[-1]).max(initial=0)
        weights *= _ENHANCEMENT_REACH / (reach or 1)
        # One row of enhancement weights for each feature node, and one for the constant.
        self.node_targets_ = np.zeros((sum(weights.shape), len(self.classes_)))

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        return scale(rows, self.input_offsets_, self.input_gains_, self.input_ramps_)

    def _nodes(self, rows: np.ndarray) -> np.ndarray:
        """The feature nodes, a constant, and the enhancement nodes on top of both."""
        features = self._feature_nodes(self._scaled(rows))
        enhancing = features.dot(self.enhancement_weights_[:-1])
        enhancing += self.enhancement_weights_[-1]
        return _side_by_side(features, np.tanh(enhancing, out=enhancing))

    def _products(self, rows: np.ndarray, labels: np.ndarray, rows_each: np.ndarray) -> np.ndarray:
        """Add rows to `node_targets_`, and return the products of their nodes."""
        products = np.zeros((len(self.node_targets_),) * 2)
        for block in _blocks(len(rows)):
            nodes, root = self._nodes(rows[block]), np.sqrt(rows_each[block, None])
            nodes *= root
            products += nodes.T @ nodes
            self.node_targets_ += nodes.T @ (one_hot(labels[block], len(self.classes_)) * root)
        return products

    def _outputs(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) <= _BLOCK_ROWS:
            return self._nodes(rows).dot(self.output_weights_)
        return np.concatenate([self._outputs(rows[block]) for block in _blocks(len(rows))])

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        outputs = self._outputs(rows)
        _to_scores(outputs, self.class_sizes_)
        return outputs


def _blocks(rows: int) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS)]


@kernel
def _side_by_side(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """With a column of ones between them."""
    middle = left.shape[1]
    joined = np.empty((len(left), middle + 1 + right.shape[1]))
    for row in range(len(left)):
        for column in range(middle):
            joined[row, column] = left[row, column]
        joined[row, middle] = 1
        for column in range(right.shape[1]):
            joined[row, middle + 1 + column] = right[row, column]
    return joined


@kernel
def _to_scores(outputs: np.ndarray, class_sizes: np.ndarray) -> None:
    """A softmax up to its divisor, over the classes that have rows."""
    for row in outputs:
        best = -np.inf
        for label in range(len(row)):
            best = max(best, row[label]) if class_sizes[label] else best
        for label in range(len(row)):
            row[label] = math.exp(_SHARPNESS * (row[label] - best)) if class_sizes[label] else 0.0
