// Package pca computes principal components for packages som and baseline.
package pca

import (
	"errors"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// ComputeAxes returns data's principal axes as columns, in order of decreasing variance.
func ComputeAxes(data *mat.Dense) (axes *mat.Dense, variances []float64, err error) {
	var components stat.PC
	if !components.PrincipalComponents(data, nil) {
		return nil, nil, errors.New("principal component analysis did not converge")
	}
	axes = new(mat.Dense)
	components.VectorsTo(axes)
	return axes, components.VarsTo(nil), nil
}
