//! Names of physical quantities.

use crate::Dimension;

/// Exponents of L, M, T, I, Θ, N and J, and the quantities that have them, best known first.
#[rustfmt::skip]
const QUANTITIES: &[(&[i16], &str)] = &[
    (&[], "dimensionless,angle,solid angle,number,pure number,ratio,count,strain,probability,efficiency,\
        refractive index,scalar,fraction,mole fraction,mass fraction"),
    (&[1], "length,distance,displacement,position,height,width,depth,radius,diameter,wavelength,thickness"),
    (&[0, 1], "mass"),
    (&[0, 0, 1], "time,duration,period"),
    (&[0, 0, 0, 1], "current,electric current"),
    (&[0, 0, 0, 0, 1], "temperature,thermodynamic temperature"),
    (&[0, 0, 0, 0, 0, 1], "amount of substance,amount,substance"),
    (&[0, 0, 0, 0, 0, 0, 1], "luminous intensity,luminous flux"),
    (&[2], "area,cross section"),
    (&[3], "volume"),
    (&[4], "second moment of area"),
    (&[-1], "wavenumber,wave number,curvature"),
    (&[-3], "number density"),
    (&[0, 0, -1], "frequency,angular velocity,angular frequency,angular speed,activity,strain rate"),
    (&[0, 0, -2], "angular acceleration"),
    (&[1, 0, -1], "velocity,speed"),
    (&[1, 0, -2], "acceleration"),
    (&[1, 0, -3], "jerk"),
    (&[2, 0, -1], "diffusivity,kinematic viscosity,thermal diffusivity,diffusion coefficient"),
    (&[2, 0, -2], "specific energy,absorbed dose,latent heat,specific enthalpy,gravitational potential"),
    (&[3, 0, -1], "volumetric flow rate,volume flow rate,flow rate"),
    (&[-1, 1], "linear density"),
    (&[-2, 1], "surface density,areal density"),
    (&[-3, 1], "density,mass density"),
    (&[3, -1], "specific volume"),
    (&[2, 1], "moment of inertia"),
    (&[0, 1, -1], "mass flow rate,damping coefficient"),
    (&[-2, 1, -1], "mass flux"),
    (&[1, 1, -1], "momentum,impulse"),
    (&[2, 1, -1], "action,angular momentum"),
    (&[1, 1, -2], "force,weight,tension,thrust"),
    (&[0, 1, -2], "stiffness,spring constant,surface tension"),
    (&[-1, 1, -2], "pressure,stress,energy density,elastic modulus,bulk modulus,shear modulus"),
    (&[-2, 1, -2], "pressure gradient,specific weight"),
    (&[2, 1, -2], "energy,work,heat,torque,enthalpy,kinetic energy,potential energy,moment of force"),
    (&[2, 1, -3], "power,radiant flux"),
    (&[0, 1, -3], "irradiance,intensity,heat flux"),
    (&[-1, 1, -3], "power density"),
    (&[-1, 1, -1], "dynamic viscosity,viscosity"),
    (&[3, -1, -2], "gravitational constant"),
    (&[2, 1, -2, 0, -1], "entropy,heat capacity"),
    (&[2, 0, -2, 0, -1], "specific heat capacity,specific heat,specific entropy"),
    (&[1, 1, -3, 0, -1], "thermal conductivity"),
    (&[0, 1, -3, 0, -1], "heat transfer coefficient"),
    (&[2, 1, -3, 0, -1], "thermal conductance"),
    (&[-2, -1, 3, 0, 1], "thermal resistance"),
    (&[-1, 0, 0, 0, 1], "temperature gradient"),
    (&[0, 0, 1, 1], "charge,electric charge"),
    (&[-3, 0, 1, 1], "charge density"),
    (&[-2, 0, 1, 1], "surface charge density,electric displacement,polarization"),
    (&[1, 0, 1, 1], "electric dipole moment,dipole moment"),
    (&[-2, 0, 0, 1], "current density"),
    (&[-1, 0, 0, 1], "magnetic field strength,magnetization"),
    (&[2, 0, 0, 1], "magnetic moment"),
    (&[2, 1, -3, -1], "voltage,electric potential,potential difference,electromotive force,emf"),
    (&[1, 1, -3, -1], "electric field,electric field strength"),
    (&[3, 1, -3, -1], "electric flux"),
    (&[2, 1, -3, -2], "resistance,impedance,reactance"),
    (&[3, 1, -3, -2], "resistivity"),
    (&[-2, -1, 3, 2], "conductance,admittance"),
    (&[-3, -1, 3, 2], "electrical conductivity,conductivity"),
    (&[-2, -1, 4, 2], "capacitance"),
    (&[-3, -1, 4, 2], "permittivity"),
    (&[2, 1, -2, -2], "inductance"),
    (&[1, 1, -2, -2], "permeability"),
    (&[2, 1, -2, -1], "magnetic flux"),
    (&[0, 1, -2, -1], "magnetic flux density,magnetic field"),
    (&[-3, 0, 0, 0, 0, 1], "concentration,molar concentration,molarity"),
    (&[0, -1, 0, 0, 0, 1], "molality"),
    (&[0, 1, 0, 0, 0, -1], "molar mass"),
    (&[3, 0, 0, 0, 0, -1], "molar volume"),
    (&[0, 0, -1, 0, 0, 1], "catalytic activity,molar flow rate"),
    (&[-3, 0, -1, 0, 0, 1], "reaction rate"),
    (&[2, 1, -2, 0, 0, -1], "molar energy,chemical potential,molar enthalpy"),
    (&[2, 1, -2, 0, -1, -1], "molar entropy,molar heat capacity"),
    (&[-2, 0, 0, 0, 0, 0, 1], "illuminance,luminance"),
];

pub(crate) fn all() -> impl Iterator<Item = (&'static str, Dimension)> {
    QUANTITIES.iter().flat_map(|(exponents, names)| {
        names.split(',').map(|name| (name, Dimension::leading(exponents)))
    })
}

pub(crate) fn name_of(dimension: Dimension) -> Option<&'static str> {
    let row =
        QUANTITIES.iter().find(|(exponents, _)| Dimension::leading(exponents) == dimension)?;
    row.1.split(',').next()
}

pub(crate) fn is_name(word: &str) -> bool {
    all().any(|(name, _)| name == word)
}
