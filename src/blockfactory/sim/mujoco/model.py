"""Builds a MuJoCo model, with collision geometry only, from the robot's description and a scene."""

from pathlib import Path

import mujoco
import numpy as np

from blockfactory.planner.geometry import Array
from blockfactory.planner.robots.description import BODY, LinkShape, Robot, Servos
from blockfactory.planner.robots.parts import inertia_row
from blockfactory.planner.robots.station import TABLE_DEPTH, TABLE_THICKNESS, TABLE_WIDTH
from blockfactory.planner.scene import Block, Scene
from blockfactory.planner.shapes.surface import distinct
from blockfactory.sim import contacts
from blockfactory.sim.drive import SERVO_FIELDS, servo_values
from blockfactory.sim.mujoco.rods import add_rod

# The robot touches everything but itself.
_ROBOT_CONTACT = {"contype": 1, "conaffinity": 0}
_WORLD_CONTACT = {"contype": 1, "conaffinity": 1}
_GEOMS = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
    "hull": mujoco.mjtGeom.mjGEOM_MESH,
}


def build_model(scene: Scene, timestep: float) -> mujoco.MjModel:
    """Bodies are the world, the links, then the blocks; joints follow the same order."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.usethread = False
    spec.option.timestep = timestep
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = contacts.IMPEDANCE_RATIO
    # A block at rest is not stepped until something touches it, which halves the cost of physics.
    spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
    spec.default.geom.solref = (contacts.TIME_CONSTANT, 1)
    spec.default.geom.solimp[:3] = contacts.IMPEDANCE
    spec.default.joint.solimp_friction[:2] = contacts.FRICTION_IMPEDANCE
    spec.default.geom.friction[0] = contacts.NO_FRICTION
    _add_robot(spec, scene.robot, scene.servos, scene.finger_friction or scene.robot.jaws.friction)
    _add_scene(spec, scene)
    return spec.compile()


def _add_robot(spec: mujoco.MjSpec, robot: Robot, arm: Servos, finger_friction: float) -> None:
    bodies: list[mujoco.MjsBody] = []
    for link, part in zip(robot.links, robot.parts, strict=True):
        parent = bodies[link.parent] if link.parent >= 0 else spec.worldbody
        body = parent.add_body(name=link.name, gravcomp=float(not robot.sags), **_placement(link.origin))
        body.explicitinertial = True
        body.mass, body.ipos, body.fullinertia = link.mass, link.centre_of_mass, link.inertia
        bodies.append(body)
        for number, shape in enumerate(link.collisions):
            geom = _add_collider(spec, body, shape, f"{link.name} {number}")
            if part != BODY:
                geom.friction[0], geom.priority = finger_friction, 1
    moving = [(link, body) for link, body in zip(robot.links, bodies, strict=True) if link.joint != "fixed"]
    armatures = np.append(robot.armature, robot.jaws.armature)
    values = zip(
        *(servo_values(arm, robot, name) for name in SERVO_FIELDS),
        armatures,
        robot.lower,
        robot.upper,
        strict=True,
    )
    for (link, body), (kp, kv, viscous, dry, torque, armature, *limits) in zip(moving, values, strict=True):
        kind = mujoco.mjtJoint.mjJNT_HINGE if link.joint == "revolute" else mujoco.mjtJoint.mjJNT_SLIDE
        body.add_joint(
            name=link.name,
            type=kind,
            axis=link.axis,
            range=limits,
            armature=armature,
            damping=viscous,
            frictionloss=dry,
        )
        servo = spec.add_actuator(target=link.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=kp, kv=kv)
        servo.forcerange = -torque, torque
    first, *others = (link.name for link, _ in moving[robot.arm_joints :])
    for name, coefficients in zip(others, robot.jaws.couplings, strict=False):
        tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=first)
        tie.data[:5], tie.solref = (*coefficients, 0, 0, 0), (contacts.TIME_CONSTANT, 1)


def _add_collider(spec: mujoco.MjSpec, body: mujoco.MjsBody, shape: LinkShape, name: str) -> mujoco.MjsGeom:
    geom = body.add_geom(**_placement(shape.origin), **_ROBOT_CONTACT)
    if shape.mesh is None:
        geom.type, geom.size = mujoco.mjtGeom.mjGEOM_BOX, shape.size / 2
        return geom
    if isinstance(shape.mesh, Path):
        spec.add_mesh(name=name, file=str(shape.mesh))
    else:
        spec.add_mesh(name=name, uservert=distinct(shape.mesh).ravel())
    geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, name
    return geom


def _add_scene(spec: mujoco.MjSpec, scene: Scene) -> None:
    box, world = mujoco.mjtGeom.mjGEOM_BOX, spec.worldbody
    half = np.array([TABLE_DEPTH, TABLE_WIDTH, TABLE_THICKNESS]) / 2
    world.add_geom(
        type=box, size=half, pos=(*scene.table.centre, scene.table_height - half[2]), **_WORLD_CONTACT
    )
    world.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), pos=(0, 0, -contacts.FLOOR_DEPTH), **_WORLD_CONTACT
    )
    for slot, block in enumerate(scene.first_blocks):
        if link := block.form.shape.link:
            if link.number == 0:
                add_rod(spec, scene.blocks[slot : slot + link.links], slot)
            continue
        body = world.add_body(pos=block.pose[:3], quat=(block.pose[6], *block.pose[3:6]))
        if block.form.shape.is_decal:
            continue
        body.add_freejoint()
        if block.form.shape.is_box:
            geom = body.add_geom(type=box, size=np.array(block.size) / 2, mass=block.mass, **_WORLD_CONTACT)
            geom.friction[0] = block.friction
        else:
            _add_parts(spec, body, block)


def _add_parts(spec: mujoco.MjSpec, body: mujoco.MjsBody, block: Block) -> None:
    inertial = block.form.inertial
    body.explicitinertial = True
    body.mass, body.ipos = block.mass, inertial.centre
    body.fullinertia = inertia_row(block.mass * inertial.inertia)
    for part in block.form.parts:
        geom = body.add_geom(pos=part.pose[:3], quat=(part.pose[6], *part.pose[3:6]), **_WORLD_CONTACT)
        geom.type, geom.size = _GEOMS[part.kind], part.dimensions
        if part.kind == "hull" and part.faces is not None:
            geom.meshname = f"part {len(spec.meshes)}"
            spec.add_mesh(name=geom.meshname, uservert=distinct(part.faces).ravel())
        geom.friction = block.friction, contacts.SPINNING_FRICTION, contacts.ROLLING_FRICTION
        # At the fingers' priority, these count in a grasp too, where a round object would spin on two points.
        geom.condim, geom.priority = 6 if block.form.shape.rolls else 4, 1
        geom.solimp[:2], geom.solmix = contacts.impedance_of(block.form.shape)


def _placement(origin: Array) -> dict[str, Array]:
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, origin[:3, :3].ravel())
    return {"pos": origin[:3, 3], "quat": quaternion}
